"""Pictures that differ only by resizing or compression."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree

from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.photos import read_photo

SIDE = 32
OVERALL = 0.25  # of the contrast. Different photographs of one bird species are 0.5 or more apart
LOCAL = 40  # of 255 levels, at any spot: a small animal before a fixed camera makes a new picture
COARSE = 8  # the same, for the mean of a sixteenth of the picture. It only narrows the search


@dataclass(frozen=True)
class Glance:
    """All that a folder's reader needs of one file."""

    digest: str  # `Picture.digest`
    thumbnail: NDArray[np.uint8]  # [SIDE, SIDE, 3]

    @classmethod
    def of(cls, path: Path) -> "Glance":
        photo = read_photo(path)
        small = photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return cls(Picture.from_pixels(lambda: photo, "").digest, np.array(small))

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.digest.rpartition("-")[2].split("x")
        return int(width), int(height)


def originals(glances: Sequence[Glance]) -> list[int]:
    """For each picture, the first that it copies, or its own index. No two originals match."""
    if not glances:
        return []
    coarse = [g.thumbnail.reshape(4, SIDE // 4, 4, SIDE // 4, 3).mean((1, 3)) for g in glances]
    tree = KDTree(np.reshape(coarse, (len(glances), -1)))
    found: list[int] = []
    for index, glance in enumerate(glances):
        near = tree.query_ball_point(tree.data[index], COARSE, p=np.inf, return_sorted=True)
        earlier = (other for other in near if other < index and found[other] == other)
        found.append(next((other for other in earlier if _alike(glance, glances[other])), index))
    return found


def _alike(one: Glance, other: Glance) -> bool:
    """A tiny copy has lost detail, so both are compared without it."""
    side = SIDE if one.size == other.size else min(SIDE, max(8, min(*one.size, *other.size) // 4))
    pair = [Image.fromarray(g.thumbnail).resize((side, side)) for g in (one, other)]
    pixels = np.array(pair, dtype=np.float32)
    gap = pixels[0] - pixels[1]
    contrast = pixels.var(axis=(1, 2)).mean(axis=1).min()
    return bool(abs(gap).max() <= LOCAL and (gap**2).mean() < OVERALL**2 * contrast)
