"""The images and published lists that the settings ask for, from `--data` or downloaded."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ulcbm_lib.data import awa2, cifar, cub, cub_attributes, digits, published, scenes
from ulcbm_lib.data.attributes import Attributes
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.run import own_folder
from ulcbm_lib.run.places import cache_root
from ulcbm_lib.run.settings import Settings


def earlier_runs(settings: Settings, out: Path | None) -> list[Path]:
    """The folders that may know the user's images: the run's, and the one that its sheet is in."""
    sheet = Path(settings.checked).expanduser().parent if settings.checked else None
    return [run for run in (out, sheet) if run]


def load_dataset(
    name: str, settings: Settings, data: Path | None, out: Path | None = None
) -> Dataset:
    subset = settings.of(name)
    root = data or cache_root() / "data"
    if name == "own":
        whole = own_folder.read(
            Path(settings.images or "").expanduser(), earlier_runs(settings, out)
        )
    elif name == "scenes":
        whole = scenes.generate(subset.classes, subset.train_per_class, subset.test_per_class)
    elif name == "cub":
        if data is None:
            cub.download(root)
        whole = cub.read(root, subset.classes)
    elif name == "digits":
        mnist = settings.probcbm.digits.handwriting == "mnist"
        if mnist and data is None:
            digits.MNIST.download(root)
        handwriting = partial(digits.mnist, root) if mnist else digits.bundled
        whole = digits.generate(handwriting, subset.train_per_class, subset.test_per_class)
    elif name == "awa2":
        whole = awa2.read(root, subset.classes)
    else:
        if data is None:
            cifar.SOURCES[name].download(root)
        whole = cifar.read(name, root)

    names = whole.class_names[: subset.classes]
    if subset.classes and subset.classes > len(names):
        raise InputError(f"{name} has {len(names)} classes. Lower subset.{name}.classes to that.")
    train = whole.train.subset(len(names), subset.train_per_class)
    test = whole.test.subset(len(names), subset.test_per_class)
    for part, split, wanted in (
        ("train", train, subset.train_per_class),
        ("test", test, subset.test_per_class),
    ):
        for index, class_name in enumerate(names):
            if name != "own" and (found := split.classes.count(index)) < (wanted or 1):
                remedy = f"subset.{name}.{part}_per_class" if found else f"subset.{name}.classes"
                raise InputError(
                    f"{name} has {found} {part} images of '{class_name}' in {root}, and needs "
                    f"{wanted or 1}. Add images, or lower {remedy}."
                )
    return replace(whole, class_names=names, train=train, test=test)


def load_attributes(dataset: Dataset, data: Path | None) -> Attributes:
    root = data or cache_root() / "data"
    if dataset.name == "digits":
        return digits.ATTRIBUTES
    if dataset.name == "awa2":
        return awa2.attributes(root)
    return cub_attributes.read(root, dataset.class_names)


def published_answers(dataset: Dataset, data: Path | None) -> tuple[str, dict[str, list[str]]]:
    """Which model gave the answers, and each class's raw phrases."""
    if dataset.name == "scenes":
        source, answers = scenes.stored_answers()
        return source, {name: answers[name] for name in dataset.class_names}
    answers = published.label_free_answers(
        dataset.name, dataset.class_names, data, cache_root() / "data"
    )
    return "GPT-3 (Label-free CBM's lists)", answers


def labo_sentences(dataset: Dataset, data: Path | None) -> dict[str, list[str]] | None:
    """LaBo's own candidates, or None for a data set that its authors did not cover."""
    if dataset.name not in published.LABO_SHA256:
        return None
    return published.labo_sentences(dataset.name, dataset.class_names, data, cache_root() / "data")
