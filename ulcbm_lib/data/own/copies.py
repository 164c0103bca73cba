"""Pictures that differ only by resizing, compression, mirroring or a quarter turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn
from scipy.spatial import KDTree

from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.own.photos import read_photo

SIDE = 32
OVERALL = 0.25  # of the contrast. Different photographs of one bird species are 0.5 or more apart
LOCAL = 40  # of 255 levels, at any spot: a small animal before a fixed camera makes a new picture
COARSE = 8  # the same, for the mean of a sixteenth of the picture. It only narrows the search
HASH_SIDE, HASH_BITS_APART = 16, 32  # of its 256 bits; unrelated pictures differ in half


@dataclass(frozen=True)
class Thumbnail:
    """All that a folder's reader needs of one file."""

    digest: str  # `Picture.digest`
    pixels: NDArray[np.uint8]  # [SIDE, SIDE, 3]

    @classmethod
    def of(cls, path: Path) -> "Thumbnail":
        photo = read_photo(path)
        small = photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return cls(Picture.from_pixels(lambda: photo, "").digest, np.array(small))

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.digest.rpartition("-")[2].split("x")
        return int(width), int(height)

    @property
    def hash(self) -> NDArray[np.uint8]:
        """A perceptual hash: the signs of its coarse waves. It keeps no brightness or colour."""
        return np.packbits(dctn(self.pixels.mean(axis=2))[:HASH_SIDE, :HASH_SIDE] > 0)

    def views(self) -> Iterator["Thumbnail"]:
        """Itself, and then its seven mirror images and turns."""
        for pixels in self.pixels, self.pixels[:, ::-1]:
            yield from (replace(self, pixels=np.rot90(pixels, turns)) for turns in range(4))


def originals(thumbnails: Sequence[Thumbnail], classes: Sequence[str]) -> list[int]:
    """For each picture, the first that it copies, or its own index. No two originals match.

    A mirrored or turned copy counts within a class alone, since b is not d.
    """
    if not thumbnails:
        return []
    tree = KDTree([_coarse(thumbnail) for thumbnail in thumbnails])
    found = list[int]()

    def copied(index: int) -> Iterator[int]:
        for turned, view in enumerate(thumbnails[index].views()):
            for other in tree.query_ball_point(_coarse(view), COARSE, p=np.inf, return_sorted=True):
                may = other < index and (not turned or classes[other] == classes[index])
                if may and found[other] == other and _alike(view, thumbnails[other]):
                    yield other

    for index in range(len(thumbnails)):
        found.append(next(copied(index), index))
    return found


def is_among(thumbnail: Thumbnail, hashes: NDArray[np.uint8]) -> bool:
    """Whether it is nearly one of the pictures with those values of `Thumbnail.hash`."""
    gaps = (np.bitwise_count(hashes ^ view.hash).sum(axis=1) for view in thumbnail.views())
    return any((gap <= HASH_BITS_APART).any() for gap in gaps)


def _coarse(thumbnail: Thumbnail) -> NDArray[np.float64]:
    return np.ravel(thumbnail.pixels.reshape(4, SIDE // 4, 4, SIDE // 4, 3).mean((1, 3)))


def _alike(one: Thumbnail, other: Thumbnail) -> bool:
    """A tiny copy has lost detail, so both are compared without it."""
    same = sorted(one.size) == sorted(other.size)
    side = SIDE if same else min(SIDE, max(8, min(*one.size, *other.size) // 4))
    pair = [Image.fromarray(g.pixels).resize((side, side)) for g in (one, other)]
    pixels = np.array(pair, dtype=np.float32)
    gap = pixels[0] - pixels[1]
    contrast = pixels.var(axis=(1, 2)).mean(axis=1).min()
    return bool(abs(gap).max() <= LOCAL and (gap**2).mean() < OVERALL**2 * contrast)
