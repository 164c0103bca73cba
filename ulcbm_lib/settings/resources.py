"""The images and pretrained models that the settings ask for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.spec import Source
from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import DETECTORS, ENCODERS
from ulcbm_lib.pretrained.backbones import Backbones
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder
from ulcbm_lib.pretrained.cluster import Cluster
from ulcbm_lib.pretrained.dino import Dino
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.paths import cache_root


def source_of(name: str, settings: Settings, data: Path | None, out: Path | None = None) -> Source:
    """The runs that may know a user's images are this one, and the one that its sheet is in."""
    sheet = Path(settings.checked).expanduser().parent if settings.checked else None
    images = Path(settings.images).expanduser() if settings.images else None
    recipe = getattr(settings.probcbm, name, None)
    runs = [run for run in (out, sheet) if run]
    labels = [Path(file).expanduser() for file in settings.label_files]
    columns = settings.columns.model_dump()
    return Source(data, settings.of(name), recipe, images, runs, columns, labels)


def load_dataset(name: str, source: Source) -> Dataset:
    return subset_of(spec_of(name).load(source), name, source)


def subset_of(whole: Dataset, name: str, source: Source) -> Dataset:
    """A user's own images are capped by the subset. Any other data set must fill it."""
    subset = source.subset
    names = whole.class_names[: subset.classes]
    splits = []
    if subset.classes and subset.classes > len(names):
        raise InputError(f"{name} has {len(names)} classes. Lower subset.{name}.classes to that.")
    for part, wanted in ("train", subset.train_per_class), ("test", subset.test_per_class):
        splits.append(getattr(whole, part).subset(len(names), wanted))
        for index, class_name in enumerate(names):
            if not source.images and (found := splits[-1].classes.count(index)) < (wanted or 1):
                remedy = f"subset.{name}.{part}_per_class" if found else f"subset.{name}.classes"
                raise InputError(
                    f"{name} has {found} {part} images of '{class_name}' in {source.root}, and "
                    f"needs {wanted or 1}. Add images, or lower {remedy}."
                )
    taken = subset.train_per_class or len(whole.train)
    extra = whole.train.subset(len(names), subset.extra_per_class, skip=taken)
    train, test = splits
    return replace(whole, name=name, class_names=names, train=train, test=test, extra=extra)


def language_model(settings: Settings) -> Any:
    from ulcbm_lib.pretrained.answers import CachedLanguageModel

    chosen = settings.concepts.model_dump(exclude={"file"})
    chosen |= settings.model_dump(include={"device", "precision"})
    return CachedLanguageModel(cache_root(), **chosen)


def encoder(settings: Settings) -> CachedEncoder:
    return CachedEncoder(*_cached(ENCODERS, settings.encoder, settings))


def detector(settings: Settings, size: int = 768) -> CachedDetector:
    return CachedDetector(*_cached(DETECTORS, settings.detector, settings), size)


def backbones(settings: Settings, size: int = 768) -> Backbones:
    dino = Dino(settings.located.model, "", settings.device, settings.precision)
    return Backbones(dino, partial(detector, settings, size), cache_root(), cluster(settings))


def cluster(settings: Settings) -> Cluster | None:
    chosen = Cluster(settings.ray.address, settings.ray.workers, settings.device != "cpu")
    return chosen if settings.engine == "ray" else None


def _cached(
    registry: Mapping[str, str], chosen: Any, settings: Settings
) -> tuple[str, Any, Path, Cluster | None]:
    kind = resolve_name(registry[chosen.backend])
    model = kind(chosen.model, chosen.architecture, settings.device, settings.precision)
    return chosen.backend, model, cache_root(), cluster(settings)
