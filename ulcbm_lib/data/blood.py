"""White blood cells (Acevedo et al., 2020), with the attributes of Tsutsui, Pang and Wen (2023)."""

import numpy as np
import pandas as pd

from ulcbm_lib.data import class_folders
from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.data.spec import DatasetSpec, GroundTruth, Source, Truth
from ulcbm_lib.errors import InputError

LISTED, LEAST_IMAGES = 0.4, 15  # as on CUB
WORDING = {
    "cell_size": "{} cell",
    "cell_shape": "{} cell",
    "nucleus_shape": "{} nucleus",
    "nuclear_cytoplasmic_ratio": "{} ratio of nucleus to cytoplasm",
    "chromatin_density": "{} packed chromatin",
    "cytoplasm_vacuole": "vacuoles",
    "cytoplasm_texture": "{} cytoplasm",
    "cytoplasm_colour": "{} cytoplasm",
    "granule_type": "{} granules",
    "granule_colour": "{} granules",
    "granularity": "granules",
}


def load(source: Source) -> Dataset:
    root = source.root / "blood"
    if not (root / "attributes.csv").exists():
        raise InputError(
            f"{root} is never downloaded. Put WBCAtt's table there as attributes.csv, and its "
            "images in images/train/CLASS and images/test/CLASS."
        )
    return class_folders.read("blood", root / "images")


def truth(dataset: Dataset, source: Source) -> Truth:
    def rows(split: Split) -> pd.DataFrame:
        return known.loc[[picture.name.rpartition("/")[2] for picture in split.pictures]]

    path = source.root / "blood" / "attributes.csv"
    try:
        table = pd.read_csv(path, index_col="img_name")
        known = pd.DataFrame(
            {
                form.format(value.replace("-", " ")): table[column] == value
                for column, form in WORDING.items()
                for value in sorted(set(table[column]) - {"no", "nil"})
            }
        )
        known = known.loc[:, rows(dataset.test).sum() >= LEAST_IMAGES]
        shares = rows(dataset.train).groupby(np.array(dataset.train.classes)).mean()
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} lacks {str(error)[:80]}. Use WBCAtt's whole table.") from None
    lists = [list(known.columns[of_class >= LISTED]) for of_class in shares.to_numpy()]
    return Truth(list(known.columns), lists, lambda split: GroundTruth(rows(split).to_numpy(int)))


SPEC = DatasetSpec("Blood cells", load, papers=("located",), truth=truth)
