"""CUB's 112 class-level concepts in 28 groups, as Koh et al. (2020) chose them."""

import csv
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ulcbm_lib.data import cub_parts
from ulcbm_lib.data.cub_files import ARCHIVE, by_id
from ulcbm_lib.data.matching import by_class
from ulcbm_lib.data.spec import Attributes
from ulcbm_lib.errors import InputError

# Their numbers in attributes.txt. Applying Koh's rule anew gives a slightly different list.
KOH = (
    *(2, 5, 7, 8, 11, 15, 16, 21, 22, 24, 26, 30, 31, 36, 37, 39, 41, 45, 46, 51, 52, 54, 55),
    *(57, 58, 60, 64, 65, 70, 71, 73, 76, 81, 85, 91, 92, 94, 100, 102, 107, 111, 112, 117),
    *(118, 120, 126, 127, 132, 133, 135, 146, 150, 152, 153, 154, 158, 159, 164, 165, 169, 173),
    *(179, 180, 182, 184, 188, 189, 194, 195, 197, 199, 203, 204, 209, 210, 212, 213, 214, 219),
    *(221, 222, 226, 236, 237, 239, 240, 241, 243, 244, 245, 250, 254, 255, 260, 261, 263, 269),
    *(275, 278, 284, 290, 293, 294, 295, 299, 300, 305, 306, 309, 310, 311, 312),
)
NOT_VISIBLE = 1  # a certainty


def read(root: Path, class_names: Sequence[str]) -> Attributes:
    """From `class_concepts.csv` if it is there, and otherwise by a vote of the training images."""
    path = root / "cub" / "class_concepts.csv"
    table = _read_table(path, class_names) if path.exists() else _vote(root / "cub", class_names)
    names = [
        name.removeprefix("has_").replace("_", " ").replace("::", ": ") for name in table.columns
    ]
    return Attributes(
        names,
        [name.split(":")[0] for name in names],
        lambda split: table.to_numpy(bool)[list(split.classes)],  # seen in the image or not
        partial(cub_parts.places, root),
    )


def _read_table(path: Path, class_names: Sequence[str]) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, sep=None, engine="python", dtype=str, encoding="utf-8-sig")
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Save it as CSV in UTF-8, with the header on line 1."
        ) from error
    spare = table.columns.str.startswith("Unnamed:") & table.isna().all()  # a trailing separator
    table = table.loc[:, ~spare].dropna(how="all")
    if table.empty or table.shape[1] < 2:
        raise InputError(f"{path} needs a header, then a line for each class with its concepts.")
    table.columns = table.columns.str.strip().str.lower().str.replace(" ", "_")
    cells = table.set_index("class" if "class" in table else table.columns[0])
    table = cells.apply(pd.to_numeric, errors="coerce")
    if len(wrong := np.argwhere(~table.isin([0, 1]))):
        row, column = wrong[0]
        raise InputError(
            f"{path} has {cells.fillna('').iat[row, column]!r} in the row {cells.index[row]!r} and "
            f"the column {cells.columns[column]!r}. Below the header on line 1, it needs 0 or 1."
        )
    rows = by_class({str(name): row for name, row in table.iterrows()}, class_names, str(path))
    return pd.DataFrame(list(rows.values()))


def _vote(cub: Path, class_names: Sequence[str]) -> pd.DataFrame:
    """The majority, without those who could not see the part. A tie counts as present."""
    folder = cub / "CUB_200_2011"
    try:
        names = by_id(next(folder.rglob("attributes.txt"), cub / "attributes.txt"))
        text = (folder / "attributes" / "image_attribute_labels.txt").read_text(encoding="utf-8")
    except FileNotFoundError as error:
        raise InputError(
            f"CUB's concepts need {error.filename}. Unpack {ARCHIVE.url} in {cub}, "
            "or leave them out with --set papers=ulcbm."
        ) from error
    classes, in_train = (
        by_id(folder / f"{file}.txt") for file in ("image_class_labels", "train_test_split")
    )
    lead = np.zeros((len(class_names), len(names)))  # votes for, less votes against
    # Some official lines have six fields. The first four are sound.
    for image, attribute, present, certainty, *_ in filter(None, map(str.split, text.splitlines())):
        counts = present == "1" or int(certainty) != NOT_VISIBLE
        if counts and in_train[image] == "1" and int(classes[image]) <= len(class_names):
            lead[int(classes[image]) - 1, int(attribute) - 1] += 1 if present == "1" else -1
    return pd.DataFrame({names[str(number)]: lead[:, number - 1] >= 0 for number in KOH})
