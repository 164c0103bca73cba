"""CIFAR-10 and CIFAR-100, from the Parquet files of the University of Toronto."""

import io
import json
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ulcbm_lib.data.download import Remote
from ulcbm_lib.data.images import Dataset, Picture, Split, read_rgb
from ulcbm_lib.data.names import class_title
from ulcbm_lib.errors import InputError

HUB = "https://huggingface.co/datasets/uoft-cs"
HUB_FOLDER = {"cifar10": "plain_text", "cifar100": "cifar100"}
LABEL_COLUMN = {"cifar10": "label", "cifar100": "fine_label"}
SHA256 = {
    ("cifar10", "train"): "8428b53a88a11ac374111006708df51469e315a22ac6d66470afd9c78d2ae883",
    ("cifar10", "test"): "841389e6f2d64f28bf17310e430aebac20ec3ba611a3c5e231dc93c645ce84de",
    ("cifar100", "train"): "694865d6b990e234804f01268586c41e88bcbbb75e20858432c05ad4081aca23",
    ("cifar100", "test"): "98776c529bb146a9c791229df74a5cf076be9b43d82dbbd334b6a7788d73dc68",
}


def download(name: str, root: Path) -> None:
    for split in ("train", "test"):
        file = f"{split}-00000-of-00001.parquet"
        url = f"{HUB}/{name}/resolve/main/{HUB_FOLDER[name]}/{file}"
        Remote(f"{name}/{file}", url, SHA256[name, split]).fetch(root)


def read(name: str, root: Path) -> Dataset:
    names, train = _read_split(name, root, "train")
    _, test = _read_split(name, root, "test")
    # Many copies of CIFAR-100's label list lose the last letter of "crab".
    return Dataset(name, ["crab" if n == "cra" else class_title(n) for n in names], train, test)


def _decode(encoded: bytes) -> Image.Image:
    return read_rgb(io.BytesIO(encoded))


def _read_split(name: str, root: Path, split: str) -> tuple[list[str], Split]:
    files = sorted((root / name).rglob(f"{split}-*.parquet"))
    if not files:
        raise InputError(
            f"No {split}-*.parquet in {root / name}. Put the files of {HUB}/{name} there, "
            "or leave out --data to download them."
        )
    column = LABEL_COLUMN[name]
    try:
        table = pa.concat_tables(pq.read_table(file, columns=["img", column]) for file in files)
        names = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"][column][
            "names"
        ]
    except (pa.ArrowInvalid, KeyError, TypeError) as error:
        raise InputError(
            f"{files[0]} is not Parquet with the columns img and {column} and their class names. "
            f"Download it again from {HUB}/{name}."
        ) from error
    pictures = [
        Picture.from_pixels(partial(_decode, cell["bytes"]), f"{split}/{row}")
        for row, cell in enumerate(table["img"].to_pylist())
    ]
    return names, Split(pictures, table[column].to_pylist())
