"""Which image a row of answers is about."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.matching import matcher
from ulcbm_lib.data.own.boxes import Box
from ulcbm_lib.data.own.layout import printable
from ulcbm_lib.errors import InputError

ENDING = re.compile(r"\.(jpe?g|jp2|png|webp|tiff?|bmp|gif|avif|hei[cf]|p[pg]m)$", re.IGNORECASE)
Marks = Mapping[str, Collection[str]]  # name: the mark of each picture that runs have met under it


class KnownImage(NamedTuple):
    name: str  # below its folder
    mark: str  # of its pixels
    class_name: str
    path: Path | None = None


class Row(NamedTuple):
    line: int
    image: str
    answers: Mapping[str, bool | None]  # by concept
    mark: str = ""
    class_name: str = ""  # as it is spelt in the file
    box: Box | None = None


class ImageFinder:
    """`images` lie below `root`. A row follows its pixels where they are known."""

    def __init__(self, images: Sequence[KnownImage], root: Path, seen: Marks | None = None) -> None:
        self.images = images
        self.root = root
        self.class_of = matcher({image.class_name for image in images} - {""})
        self._seen = {_key(name): list(marks) for name, marks in (seen or {}).items()}
        self._marked = {image.mark: index for index, image in enumerate(images) if image.mark}
        self._named = defaultdict(list)
        base = _key(printable(root.resolve().as_posix()))
        self._folder = base.rpartition("/")[2]
        for index, image in enumerate(images):
            steps = f"{base}/{_key(image.name)}".split("/")
            for ending in ("/".join(steps[start:]) for start in range(len(steps))):
                for spelling in {ending, ENDING.sub("", ending)}:
                    self._named[spelling].append(index)

    @classmethod
    def of(cls, dataset: Dataset, seen: Marks | None = None) -> "ImageFinder":
        """The training images come first, then the test images, and then the skipped files."""
        images = [
            KnownImage(picture.name, picture.mark, dataset.class_names[label], picture.path)
            for split in (dataset.train, dataset.test)
            for picture, label in zip(split.pictures, split.classes, strict=True)
        ]
        return cls(
            images + [KnownImage(name, "", "") for name in dataset.skipped], dataset.root, seen
        )

    def named(self, name: str) -> list[int]:
        """A path from another machine counts from the folder's name on."""
        below = _key(name).rpartition(f"/{self._folder}/")[2]
        return self._named.get(_key(name)) or self._named.get(f"{self._folder}/{below}", [])

    def __call__(self, row: Row, where: str) -> int | None:
        """None if no image has the row's pixels, or its name and class."""
        found = self.named(row.image)
        name = _key(self.images[found[0]].name if len(found) == 1 else row.image)
        if marks := [row.mark] if row.mark else self._seen.get(name):
            return self._marked.get(marks[0]) if len(marks) == 1 else None
        if row.class_name:
            found = [i for i in found if self.images[i].class_name == self.class_of(row.class_name)]
        if len(found) > 1:
            raise InputError(
                f"{where}: {len(found)} images are named {row.image!r}. "
                f"Give the whole name, as in {self.images[found[0]].name!r}."
            )
        return found[0] if found else None


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()
