"""The images and published lists that the settings ask for, from `--data` or downloaded."""

import os
from dataclasses import replace
from pathlib import Path

import platformdirs

from ulcbm_lib.data import cifar, cub, published, scenes
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.run.settings import Settings


def cache_root() -> Path:
    return (
        Path(os.environ.get("ULCBM_CACHE") or platformdirs.user_cache_dir("ulcbm"))
        .expanduser()
        .resolve()
    )


def load_dataset(name: str, settings: Settings, data: Path | None) -> Dataset:
    subset = settings.of(name)
    root = data or cache_root() / "data"
    if name == "scenes":
        whole = scenes.generate(subset.classes, subset.train_per_class, subset.test_per_class)
    elif name == "cub":
        if data is None:
            cub.download(root)
        whole = cub.read(root, subset.classes)
    else:
        if data is None:
            cifar.download(name, root)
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
            if (found := split.classes.count(index)) < (wanted or 1):
                remedy = f"subset.{name}.{part}_per_class" if found else f"subset.{name}.classes"
                raise InputError(
                    f"{name} has {found} {part} images of '{class_name}' in {root}, and needs "
                    f"{wanted or 1}. Add images, or lower {remedy}."
                )
    return replace(whole, class_names=names, train=train, test=test)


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
