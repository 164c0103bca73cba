"""Where CUB marks the parts of each bird, and which concepts speak of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ulcbm_lib.data.cub_files import ARCHIVE, by_id
from ulcbm_lib.data.images import Split
from ulcbm_lib.errors import InputError

PARTS = 15
# A word in a concept's name, and the parts that it speaks of, by their numbers in parts.txt.
WORDS = {
    **{"back": [1], "bill": [2], "belly": [3], "breast": [4], "crown": [5], "forehead": [6]},
    **{"eye": [7, 11], "leg": [8, 12], "wing": [9, 13], "nape": [10], "tail": [14], "throat": [15]},
    **{"upperparts": [1, 9, 13], "underparts": [3, 4], "head": [5, 6, 7, 11]},
}


def of_concepts(names: Sequence[str]) -> np.ndarray:
    """[concepts, parts]. A concept of the whole bird, such as its size, has no part."""
    found = np.zeros((len(names), PARTS), dtype=bool)
    for row, name in zip(found, names, strict=True):
        for word in name.partition(":")[0].split():
            row[[part - 1 for part in WORDS.get(word, [])]] = True
    return found


def locate(root: Path, split: Split) -> np.ndarray | None:
    """[images, parts, 2]: x and y as shares of the image's sides, or NaN for a part out of sight.

    None if this copy of CUB has no part locations.
    """
    folder = root / "cub" / "CUB_200_2011"
    path = folder / "parts" / "part_locs.txt"
    if not path.exists():
        return None
    numbers = {name: int(number) for number, name in by_id(folder / "images.txt").items()}
    places = np.full((max(numbers.values()) + 1, PARTS, 2), np.nan)
    try:
        marks = np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
        image, part, x, y, _ = marks[marks[:, 4] == 1].T
        places[image.astype(int), part.astype(int) - 1] = np.stack([x, y], axis=1)
    except (ValueError, IndexError) as error:
        raise InputError(f"{path} is cut short or changed. Unpack {ARCHIVE.url} again.") from error
    return np.stack([places[numbers[p.name]] / p.open().size for p in split.pictures])


def places(root: Path, split: Split, names: Sequence[str]) -> np.ndarray | None:
    """[images, concepts, parts, 2]: `locate`, with NaN for the parts that are not a concept's."""
    marks = locate(root, split)
    if marks is None:
        return None
    return np.where(of_concepts(names)[..., None], marks[:, None].astype(np.float32), np.nan)
