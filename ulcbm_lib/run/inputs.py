"""The images, concept lists and pretrained models that the settings ask for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.spec import Lists, Source
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import FORMAT, content_hash, digest
from ulcbm_lib.places import cache_root
from ulcbm_lib.pretrained import DETECTORS, ENCODERS
from ulcbm_lib.pretrained.backbones import Backbones
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder
from ulcbm_lib.pretrained.dino import Dino
from ulcbm_lib.pretrained.hub import pick_dtype
from ulcbm_lib.pretrained.passes import Cluster
from ulcbm_lib.run.settings import Settings

LEAST_CONCEPTS = 2  # a class, for ULCBM's loss on pairs of concepts


def source_of(name: str, settings: Settings, data: Path | None, out: Path | None = None) -> Source:
    """The runs that may know a user's images are this one, and the one that its sheet is in."""
    sheet = Path(settings.checked).expanduser().parent if settings.checked else None
    images = Path(settings.images).expanduser() if settings.images else None
    recipe = getattr(settings.probcbm, name, None)
    return Source(data, settings.of(name), recipe, images, [run for run in (out, sheet) if run])


def load_dataset(name: str, source: Source) -> Dataset:
    return subset_of(spec_of(name).load(source), name, source)


def subset_of(whole: Dataset, name: str, source: Source) -> Dataset:
    """A user's own images are capped by the subset. Any other data set must fill it."""
    subset = source.subset
    names, splits = whole.class_names[: subset.classes], []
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


def given_answers(dataset: Dataset, settings: Settings, source: Source) -> tuple[str, Lists] | None:
    """Who proposed each class's phrases, and those; None if a language model is to be asked."""
    if settings.concepts.file:
        from ulcbm_lib.app.inputs.concept_file import phrases_in, read_pools

        path = Path(settings.concepts.file).expanduser()
        return path.name, phrases_in(read_pools(path, dataset.class_names, LEAST_CONCEPTS))
    if settings.concepts.source == "none":
        raise InputError("ULCBM needs concepts. Give --concepts FILE, or another concepts.source.")
    if settings.concepts.source != "published":
        return None
    if answers := spec_of(dataset.name).answers:
        return answers(dataset, source)
    raise InputError(
        f"No concepts are published for {dataset.name}. Give --concepts FILE, or set "
        "concepts.source to local or openai."
    )


def fingerprint(paper: str, dataset: Dataset, settings: Settings, source: Source) -> str:
    """A hash of the images, and then one of the lists or labels that the paper's method reads."""
    spec = spec_of(dataset.name)
    given: object = None
    if paper == "ulcbm" and not spec.stored:
        given = given_answers(dataset, settings, source)
    elif paper == "probcbm" and spec.attributes:
        labels = spec.attributes(dataset, source).labels
        given = [content_hash(labels(split).tobytes()) for split in (dataset.train, dataset.test)]
    return f"{dataset.fingerprint()} {digest(given)}"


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


def trainer(
    dataset: Dataset,
    settings: Settings,
    source: Source,
    out: Path,
    device: torch.device,
    changes: Mapping[str, object],
    stored_format: int = FORMAT,
) -> Any:
    from ulcbm_lib.study.trainer import Trainer

    spec, usual = spec_of(dataset.name), settings.recipe(dataset.name)
    assert spec.attributes
    return Trainer(
        dataset,
        spec.attributes(dataset, source),
        type(usual).model_validate({**usual.model_dump(), **changes}),
        spec,
        settings.seed,
        device,
        pick_dtype(settings.precision, device) == torch.bfloat16,
        out / dataset.name / "models",
        stored_format,
    )


def cluster(settings: Settings) -> Cluster | None:
    chosen = Cluster(settings.ray.address, settings.ray.workers, settings.device != "cpu")
    return chosen if settings.engine == "ray" else None


def _cached(
    registry: Mapping[str, str], chosen: Any, settings: Settings
) -> tuple[str, Any, Path, Cluster | None]:
    kind = resolve_name(registry[chosen.backend])
    model = kind(chosen.model, chosen.architecture, settings.device, settings.precision)
    return chosen.backend, model, cache_root(), cluster(settings)
