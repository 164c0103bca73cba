"""Two folders of classes in which people said what each image shows, and drew boxes round it.

`things` is aPascal (Farhadi et al., 2009), with the boxes of PASCAL-Part (Chen et al., 2014).
`leaves` is the coffee leaves of Esgario, Krohling and Ventura (2020).
"""

import json
from functools import partial

import numpy as np
import pandas as pd

from ulcbm_lib.data import class_folders
from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.data.spec import DatasetSpec, GroundTruth, Source, Truth
from ulcbm_lib.errors import InputError

FILES = "attributes.csv", "boxes.csv", "concepts.json"
CORNERS = ["left", "top", "right", "bottom"]


def load(name: str, source: Source) -> Dataset:
    root = source.root / name
    if not all((root / file).exists() for file in FILES):
        raise InputError(
            f"{root} is never downloaded. Put {', '.join(FILES)} there, and the images in "
            "images/train/CLASS and images/test/CLASS, as docs/data.md describes."
        )
    return class_folders.read(name, root / "images")


def truth(dataset: Dataset, source: Source, labels_are_classes: bool = False) -> Truth:
    root = source.root / dataset.name
    try:
        known = pd.read_csv(root / "attributes.csv", index_col="image") == "yes"
        boxes = pd.read_csv(root / "boxes.csv")[["image", "concept", *CORNERS]]
        written = json.loads((root / "concepts.json").read_bytes())
        lists = [written[name] for name in dataset.class_names]
        known.loc[_files(dataset.train) + _files(dataset.test)]
    except (KeyError, ValueError) as error:
        raise InputError(f"The tables in {root} lack {str(error)[:80]}.") from None
    of = partial(_of_split, known, boxes)
    if not labels_are_classes:
        return Truth(list(known.columns), lists, of)
    # People labelled each leaf with its diseases, which are also the classes.
    diseases = [[name] if name in known else [] for name in dataset.class_names]
    return Truth(list(known.columns), diseases, of, phrases=lists)


def _files(split: Split) -> list[str]:
    return [picture.name.rpartition("/")[2] for picture in split.pictures]


def _of_split(known: pd.DataFrame, boxes: pd.DataFrame, split: Split) -> GroundTruth:
    files = pd.Index(_files(split))
    boxes = boxes[boxes["image"].isin(files) & boxes["concept"].isin(known.columns)]
    image = files.get_indexer(pd.Index(boxes["image"]))
    concept = known.columns.get_indexer(pd.Index(boxes["concept"]))
    number = boxes.groupby(["image", "concept"]).cumcount().to_numpy()
    sizes = np.array([picture.open().size * 2 for picture in split.pictures])
    regions = np.full((len(files), known.shape[1], number.max(initial=0) + 1, 4), np.nan)
    regions[image, concept, number] = boxes[CORNERS].to_numpy() / sizes[image]
    return GroundTruth(known.loc[files].to_numpy(int), regions=regions.astype(np.float32))


THINGS = DatasetSpec("aPascal things", partial(load, "things"), papers=("located",), truth=truth)
LEAVES = DatasetSpec(
    "Coffee leaves",
    partial(load, "leaves"),
    papers=("located",),
    truth=partial(truth, labels_are_classes=True),
    labels_are_classes=True,
)
