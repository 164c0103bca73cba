"""Labelled pictures that are known by their content and decoded only when needed."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps

from ulcbm_lib.errors import InputError


def read_rgb(source: Path | BinaryIO) -> Image.Image:
    """Decode an image, upright and in RGB."""
    try:
        with Image.open(source) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise InputError(f"Cannot read the image {source} ({error}). Replace the file.") from error


def mark_of(digest: str) -> str:
    """A digest's start, as text that no spreadsheet takes for a number."""
    return f"x{digest[:12]}"


@dataclass(frozen=True)
class Picture:
    """One image. `digest` changes whenever its content does, and keys the cache."""

    name: str
    digest: str
    open: Callable[[], Image.Image]
    path: Path | None = None  # of a user's photo

    @property
    def mark(self) -> str:
        return mark_of(self.digest)

    @classmethod
    def from_file(cls, path: Path, name: str) -> "Picture":
        return cls(name, hashlib.sha256(path.read_bytes()).hexdigest(), partial(read_rgb, path))

    @classmethod
    def from_pixels(cls, draw: Callable[[], Image.Image], name: str) -> "Picture":
        """The digest is the SHA-256 of the RGB bytes, followed by the size."""
        image = draw()
        digest = hashlib.sha256(image.tobytes()).hexdigest()
        return cls(name, f"{digest}-{image.width}x{image.height}", draw)


@dataclass(frozen=True)
class Split:
    """Pictures and the index of each one's class."""

    pictures: Sequence[Picture]
    classes: Sequence[int]

    def __len__(self) -> int:
        return len(self.pictures)

    def subset(self, class_count: int, per_class: int | None, skip: int = 0) -> "Split":
        """Keep the first classes and, of each, the smallest digests after the first `skip`.

        The rule ignores file order, so every copy of a data set gives the same subset.
        """
        members: list[list[Picture]] = [[] for _ in range(class_count)]
        for picture, index in zip(self.pictures, self.classes, strict=True):
            if index < class_count:
                members[index].append(picture)
        kept = [sorted(group, key=lambda p: p.digest)[skip:][:per_class] for group in members]
        return Split(
            [picture for group in kept for picture in group],
            [index for index, group in enumerate(kept) for _ in group],
        )


@dataclass(frozen=True)
class Dataset:
    """The training and test splits of one data set."""

    name: str
    class_names: Sequence[str]
    train: Split
    test: Split
    _: KW_ONLY
    extra: Split = Split((), ())  # more training images, which the detector does not see
    skipped: Mapping[str, str] = field(default_factory=dict)  # file: why it is left out
    notes: Sequence[str] = ()  # what else its owner should know
    splits: Mapping[str, str] = field(default_factory=dict)  # digest: train or test, if drawn
    hashes: Mapping[str, str] = field(default_factory=dict)  # digest: a perceptual hash
    groups: Mapping[str, str] = field(default_factory=dict)  # digest: its subject, if known
    root: Path = Path()  # below which a user's photos have their names
    origin: str = ""  # for captions, where the name does not say it all

    def marks(self) -> dict[str, list[str]]:
        """By which a stored model knows a user's photos again, and near copies of them."""
        return {
            "trained_on": sorted(picture.mark for picture in self.train.pictures),
            "hashes": sorted(self.hashes[picture.digest] for picture in self.train.pictures),
            "tested_hashes": sorted(self.hashes[picture.digest] for picture in self.test.pictures),
        }

    def fingerprint(self) -> str:
        """A hash of the class names, and of every picture with its split and class."""
        lines = list(self.class_names)
        for part, split in (("train", self.train), ("test", self.test), ("extra", self.extra)):
            pairs = zip(split.pictures, split.classes, strict=True)
            lines += [f"{part} {index} {picture.digest}" for picture, index in pairs]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()
