"""Which files of a user's folder belong to which class and split. It reads names alone."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ulcbm_lib import limits
from ulcbm_lib.data.names import class_key, matcher
from ulcbm_lib.errors import InputError

CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__", "icon\r"}
TRAIN, TEST, VALIDATION = {"train", "training"}, {"test", "testing"}, {"val", "valid", "validation"}
MIN_IMAGES = 5  # a class


@dataclass
class Layout:
    """Each class's files. `test` is empty if the folder has no split of its own."""

    root: Path
    train: dict[str, list[Path]] = field(default_factory=dict)
    test: dict[str, list[Path]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # name: why

    def name(self, path: Path) -> str:
        """The path below `root`, as text that is the same on every system."""
        return printable(path.relative_to(self.root).as_posix())

    def skip(self, path: Path, reason: str) -> None:
        self.skipped[self.name(path)] = reason

    def classes_in(self, folder: Path) -> dict[str, list[Path]]:
        folders = self.subfolders(folder)
        if len(folders) > limits.CLASSES:
            raise InputError(
                f"{folder} has {len(folders):,} classes, above the limit of {limits.CLASSES:,}. "
                "Give the folder that holds one subfolder a class."
            )
        classes: dict[str, list[Path]] = {}
        for path in folders:
            classes.setdefault(printable(path.name), []).extend(_files(path, ()))
        return classes

    def subfolders(self, folder: Path) -> list[Path]:
        for path in _entries(folder):
            if not path.is_dir():
                self.skip(path, "it is in no class's folder")
        return [path for path in _entries(folder) if path.is_dir()]

    def join(self, folder: Path, split: dict[str, list[Path]]) -> None:
        """Add another split's folder. Its classes are matched to the training classes by name."""
        find = matcher(self.train)
        for name, paths in self.classes_in(folder).items():
            if known := find(name):
                split.setdefault(known, []).extend(paths)
            else:
                self.skipped[f"{self.name(folder)}/{name}"] = "this class has no training folder"


def printable(name: str) -> str:
    """macOS stores accents apart, and a file's name need not be valid text."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def read_layout(root: Path) -> Layout:
    """CLASS/..., or train/CLASS/... beside test/ or val/. With all three, val/ trains too."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give one that holds one subfolder a class.")
    layout = Layout(root)
    top = {path: path.name.casefold() for path in layout.subfolders(root)}
    train, test, validation = (
        [path for path, name in top.items() if name in names] for names in (TRAIN, TEST, VALIDATION)
    )
    # A class may be called `train` too. A split has classes in it, and no class beside it alone.
    nested = any(path.is_dir() for folder in train for path in _entries(folder))
    if nested and (test or validation or len(top) == 1):
        layout.train, held_out = layout.classes_in(train[0]), test or validation
        for folder in top:
            if folder in held_out:
                layout.join(folder, layout.test)
            elif folder in (*train[1:], *validation):
                layout.join(folder, layout.train)
            elif folder != train[0]:
                layout.skip(folder, "it is not train/, val/ or test/")
    else:
        layout.train = layout.classes_in(root)

    if len(layout.train) < 2:
        inside = f" If the classes are inside {next(iter(top))}, give that." if top else ""
        raise InputError(
            f"A classifier needs at least 2 classes, and {root} has {len(layout.train)}. "
            f"Put each class's images in a subfolder.{inside}"
        )
    for name, paths in layout.train.items():
        require_images(root, name, len(paths), "files")
    return layout


def require_images(root: Path, name: str, count: int, kind: str) -> None:
    if count < MIN_IMAGES:
        raise InputError(
            f"The class {name!r} in {root} has {count} {kind}, and needs at least {MIN_IMAGES} "
            "images. Add images, or move its folder away."
        )


def look_alikes(names: list[str]) -> list[list[str]]:
    """Classes whose names differ only in case, number or punctuation."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(class_key(name), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def files_under(folder: Path) -> list[Path]:
    return list(_files(folder, ()))


def _entries(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [p for p in paths if not p.name.startswith(".") and p.name.casefold() not in CLUTTER]


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if len(above) >= limits.FOLDER_DEPTH:
        raise InputError(
            f"{folder} is nested deeper than the limit of {limits.FOLDER_DEPTH} folders. "
            "Move its images up."
        )
    above = (*above, folder.resolve())
    for path in _entries(folder):
        if not path.is_dir():
            yield path
        elif not any(parent.is_relative_to(path.resolve()) for parent in above):  # a link upwards
            yield from _files(path, above)
