"""The colours that CUB's crowd workers (Wah et al., 2011) saw on each bird's parts."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ulcbm_lib.data import cub_parts
from ulcbm_lib.data.cub_files import ARCHIVE, by_id
from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.data.spec import GroundTruth, Source, Truth
from ulcbm_lib.errors import InputError

LEAST_IMAGES = 15  # test images that have a concept, or it is left out
LISTED = 40  # of 100 people saw it in the class
DEFINITELY = 4  # a certainty
HEAD = ["bill", "crown", "forehead", "eye", "nape", "throat"]
MARGIN, REACH = 0.1, 0.15  # of the bird's longer side: round the head, and round a part


def read(dataset: Dataset, source: Source) -> Truth:
    folder = source.root / "cub" / "CUB_200_2011"
    try:
        names = by_id(next(folder.rglob("attributes.txt"), folder.parent / "attributes.txt"))
        shares = np.loadtxt(folder / "attributes" / "class_attribute_labels_continuous.txt")
        numbers = {name: int(number) for number, name in by_id(folder / "images.txt").items()}
        seen = _definite(folder)
        birds = np.loadtxt(folder / "bounding_boxes.txt")[:, 3:]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"CUB's labels of single images are missing or changed ({error}). "
            f"Unpack {ARCHIVE.url} in {folder.parent}."
        ) from error
    present = np.zeros((len(birds) + 1, len(names)), dtype=bool)
    present[seen[:, 0], seen[:, 1] - 1] = True
    questions = np.array([name.partition("::")[0] for name in names.values()])
    known = np.where(present @ (questions[:, None] == questions), present, -1)

    tested = present[[numbers[picture.name] for picture in dataset.test.pictures]].sum(axis=0)
    colours = [re.fullmatch(r"has_(?!primary)(.+)_color::(.+)", name) for name in names.values()]
    columns = [i for i, colour in enumerate(colours) if colour and tested[i] >= LEAST_IMAGES]
    concepts = [f"{c[2]} {c[1].replace('_', ' ')}" for i in columns if (c := colours[i])]
    lists = [
        [concept for concept, share in zip(concepts, of_class, strict=True) if share >= LISTED]
        for of_class in shares[: len(dataset.class_names), columns]
    ]
    if not all(lists):
        raise InputError(
            f"Some class of CUB has no concept that {LEAST_IMAGES} test images show. Raise "
            "subset.cub.test_per_class, or leave out located with --set papers=ulcbm,probcbm."
        )
    rows = {name: (known[n, columns], birds[n - 1].max()) for name, n in numbers.items()}
    return Truth(concepts, lists, partial(_of_split, source.root, concepts, rows))


def _definite(folder: Path) -> np.ndarray:
    """An image's number and an attribute's, wherever someone saw it definitely."""
    if (short := folder.parent / "definite_attributes.csv").exists():
        return pd.read_csv(short)[["image_id", "attribute_id"]].to_numpy()
    votes = np.loadtxt(folder / "attributes" / "image_attribute_labels.txt", int, usecols=range(4))
    found: np.ndarray = votes[(votes[:, 2] == 1) & (votes[:, 3] == DEFINITELY), :2]
    return found


def _of_split(
    root: Path, concepts: list[str], rows: dict[str, tuple[np.ndarray, float]], split: Split
) -> GroundTruth:
    known = np.stack([rows[picture.name][0] for picture in split.pictures])
    if (marks := cub_parts.locate(root, split)) is None:
        return GroundTruth(known)
    side = np.stack([rows[p.name][1] / np.array(p.open().size) for p in split.pictures])
    of_head = cub_parts.of_concepts(HEAD).any(axis=0)
    parts = cub_parts.of_concepts(concepts)
    low = np.fmin.reduce(marks[:, of_head], axis=1)
    high = np.fmax.reduce(marks[:, of_head], axis=1)
    return GroundTruth(
        known,
        np.where(parts[..., None], marks[:, None].astype(np.float32), np.nan),
        REACH * side,
        np.hstack([low - MARGIN * side, high + MARGIN * side]).clip(0, 1),
        np.tile((parts & of_head).any(axis=1), (len(known), 1)),
    )
