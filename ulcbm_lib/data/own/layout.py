"""Which files of a user's folder belong to which class and split. It reads names alone."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ulcbm_lib.data import limits
from ulcbm_lib.data.matching import class_key, matcher
from ulcbm_lib.errors import InputError
from ulcbm_lib.store.paths import CLUTTER

ROLES = {  # of a split, by a word in its name
    "train": "train|training|trainval|learn|learning",
    "test": "test|testing|holdout",
    "val": "val|valid|validation|dev|development|eval|evaluation",
}
# What lies beside images, or in labels/.
NO_IMAGES = {".json", ".xml", ".xmp", ".aae", ".yaml", ".yml", ".csv", ".tsv", ".xls", ".xlsx"}
NO_IMAGES |= {".txt", ".md", ".rtf", ".html", ".pdf", ".doc", ".docx", ".log", ".zip"}
DRAWN = ".explained.jpg"
MOST_SPLITS = 10
MIN_IMAGES = 5  # a class


@dataclass
class Layout:
    """Each class's files. `test` is empty if the folder has no split of its own."""

    root: Path
    train: dict[str, list[Path]] = field(default_factory=dict)
    test: dict[str, list[Path]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # name: why
    notes: list[str] = field(default_factory=list)
    groups: dict[Path, str] = field(default_factory=dict)  # each file's subject, if a table says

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
        for path in entries(folder):
            if not path.is_dir():
                self.skip(path, "it is in no class's folder")
        return [path for path in entries(folder) if path.is_dir()]

    def join(self, folder: Path, split: dict[str, list[Path]]) -> None:
        """Add another split's folder. Its classes are matched to the training classes by name."""
        find = matcher(self.train)
        for name, paths in self.classes_in(folder).items():
            if known := find(name):
                split.setdefault(known, []).extend(paths)
            else:
                self.skipped[f"{self.name(folder)}/{name}"] = "this class has no training folder"

    def split_above(self, top: Sequence[Path]) -> None:
        """SPLIT/CLASS/... A split with none of the training classes is unlabelled."""
        train = _the(top, "train")
        assert train
        self.train = self.classes_in(train)
        find = matcher(self.train)
        labelled = [path for path in top if any(find(name) for name in _inside(path))]
        test = _the(labelled, "test")
        validation = _the(labelled, "val")
        for folder in top:
            if folder in (test, validation):
                self.join(folder, self.train if folder != (test or validation) else self.test)
            elif folder not in labelled:
                self.skip(folder, "it holds no folder of a training class")
            elif folder != train:
                self.skip(folder, "it is not train/, val/ or test/")

    def split_within(self, folder: Path) -> None:
        """CLASS/SPLIT/..., if the classes in `folder` have that shape."""
        classes = [path for path in entries(folder) if path.is_dir()]
        inner = [[path for path in entries(of_class) if path.is_dir()] for of_class in classes]
        roles = [{role_of(path.name) for path in paths} for paths in inner]
        for role in "test", "val":
            if sum(role in found for found in roles) > 1 or any(
                {role, "train"} <= r for r in roles
            ):
                held = (path for paths in inner if (path := _the(paths, role)))
                self.test = {printable(path.parent.name): files_under(path) for path in held}
                for name, paths in self.test.items():
                    self.train[name] = sorted(set(self.train[name]).difference(paths))
                return


def images_under(folder: Path) -> list[Path]:
    """Its files, but for notes, tables and the pictures that we drew."""
    files = (path for path in files_under(folder) if not path.name.endswith(DRAWN))
    return [path for path in files if path.suffix.lower() not in NO_IMAGES]


def printable(name: str) -> str:
    """macOS stores accents apart, and a file's name need not be valid text."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def read_layout(root: Path) -> Layout:
    """CLASS/..., SPLIT/CLASS/... or CLASS/SPLIT/... With three splits, validation trains too.

    The shape says that there are splits, and their names only say which is which.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give one that holds one subfolder a class.")
    layout = Layout(root)
    top = layout.subfolders(root)
    declared = False  # a folder called train says that those inside it are classes
    while len(top) == 1 and _inside(top[0]) and not _has_images(top[0]):
        declared = role_of(top[0].name) == "train"
        root = top[0]
        top = layout.subfolders(top[0])
    if _splits(opened := list(map(_undoubled, top))):
        layout.split_above(opened)
    else:
        layout.train = layout.classes_in(root)
        layout.split_within(root)
        if not (declared or layout.test):
            _refuse_doubt(root, top)

    if len(layout.train) < 2:
        inside = f" If the classes are inside {top[0]}, give that." if top else ""
        raise InputError(
            f"A classifier needs at least 2 classes, and {root} has {len(layout.train)}. "
            f"Put each class's images in a subfolder.{inside}"
        )
    for name, paths in layout.train.items():
        require_images(root, name, len(paths), "files")
    return layout


def role_of(name: str) -> str | None:
    """`training_set`, `seg_train`, `TrainData` and `train2017` all train."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    for role, pattern in ROLES.items():
        if any(re.fullmatch(f"({pattern})(set|data|images)?", word) for word in words):
            return role
    return None


def _the(folders: Sequence[Path], role: str) -> Path | None:
    found = [folder for folder in folders if role_of(folder.name) == role]
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]} and {found[1]} could be the {role} split. Move or rename one."
        )
    return found[0] if found else None


def _inside(folder: Path) -> list[str]:
    """The names of the subfolders that may hold images."""
    return [
        printable(path.name)
        for path in entries(folder)
        if path.is_dir() and any(f.suffix.lower() not in NO_IMAGES for f in _files(path, ()))
    ]


def _has_images(folder: Path) -> bool:
    """A folder that has some of its own, beside its subfolders, may be a class."""
    loose = [p for p in entries(folder) if p.is_file() and p.suffix.lower() not in NO_IMAGES]
    return len(loose) >= MIN_IMAGES and role_of(folder.name) != "train"


def _undoubled(folder: Path) -> Path:
    """A split that was zipped on its own unzips as `train/train/`."""
    inner = [path for path in entries(folder) if path.is_dir()]
    doubled = len(inner) == 1 and role_of(folder.name) and inner[0].name == folder.name
    return inner[0] if doubled and _inside(inner[0]) else folder


def _splits(top: Sequence[Path]) -> bool:
    """A class may be called `train` too. That split has classes in it, and another beside it."""
    roles = {role_of(folder.name) for folder in top}
    trains = [folder for folder in top if role_of(folder.name) == "train"]
    nested = any(len(_inside(folder)) > 1 for folder in trains)
    return nested and bool(roles & {"test", "val"})


def _refuse_doubt(root: Path, top: Sequence[Path]) -> None:
    """Stop where the would-be classes could as well be splits, or could hold splits."""
    inside = [{class_key(name) for name in _inside(folder)} for folder in top]
    counts = Counter(name for names in inside for name in names)
    roles = [role_of(f.name) for f in top]
    shared = sorted(name for name, count in counts.items() if count > max(1, len(top) / 2))
    if len(shared) > 1 and (len(top) <= MOST_SPLITS or any(map(role_of, shared))):
        doubt = f"hold the same subfolders, such as {shared[0]!r} and {shared[1]!r}"
    elif "train" in roles and len(top) > 1 and all(roles):
        doubt = "are named like splits, and hold no folders of classes"
    elif len(top) in (2, 3) and any(
        r and len(names) > 1 for r, names in zip(roles, inside, strict=True)
    ):
        doubt = "include one that is named like a split, and holds several folders"
    else:
        return
    raise InputError(
        f"The folders in {root} ({', '.join(printable(f.name) for f in top[:4])}) {doubt}, so it "
        "is unclear which are the classes. Name splits train and test, with one subfolder a class. "
        "If these are the classes, move them all into one folder called train."
    )


def require_images(root: Path, name: str, count: int, kind: str) -> None:
    if count < MIN_IMAGES:
        raise InputError(
            f"The class {name!r} in {root} has {count} {kind}, and needs at least {MIN_IMAGES} "
            "images. Add images, or take that class out."
        )


def look_alikes(names: list[str]) -> list[list[str]]:
    """Classes whose names differ only in case, number or punctuation."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(class_key(name), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def files_under(folder: Path) -> list[Path]:
    return list(_files(folder, ()))


def entries(folder: Path) -> list[Path]:
    """Without hidden files, and what systems leave behind."""
    paths = sorted(folder.iterdir())
    return [p for p in paths if not p.name.startswith(".") and p.name.casefold() not in CLUTTER]


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if len(above) >= limits.FOLDER_DEPTH:
        raise InputError(
            f"{folder} is nested deeper than the limit of {limits.FOLDER_DEPTH} folders. "
            "Move its images up."
        )
    above = (*above, folder.resolve())
    for path in entries(folder):
        if not path.is_dir():
            yield path
        elif not any(parent.is_relative_to(path.resolve()) for parent in above):  # a link upwards
            yield from _files(path, above)
