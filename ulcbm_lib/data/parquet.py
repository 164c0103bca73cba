"""Labelled images in Hugging Face's Parquet layout, as CIFAR and MNIST are published."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ulcbm_lib.data.download import Remote
from ulcbm_lib.data.images import read_rgb
from ulcbm_lib.errors import InputError

HUB = "https://huggingface.co/datasets"


def decode(encoded: bytes) -> Image.Image:
    return read_rgb(io.BytesIO(encoded))


@dataclass(frozen=True)
class HubImages:
    repository: str
    folder: str
    image_column: str
    label_column: str
    sha256: Mapping[str, str]  # of each split's file

    def download(self, root: Path) -> None:
        for split, checksum in self.sha256.items():
            file = f"{split}-00000-of-00001.parquet"
            url = f"{HUB}/{self.repository}/resolve/main/{self.folder}/{file}"
            Remote(f"{Path(self.repository).name}/{file}", url, checksum).fetch(root)

    def read(self, root: Path, split: str) -> tuple[list[str], list[bytes], list[int]]:
        """The class names, the encoded images, and their classes."""
        folder = root / Path(self.repository).name
        source = f"{HUB}/{self.repository}"
        files = sorted(folder.rglob(f"{split}-*.parquet"))
        if not files:
            raise InputError(
                f"No {split}-*.parquet in {folder}. Put the files of {source} there, "
                "or leave out --data to download them."
            )
        columns = [self.image_column, self.label_column]
        try:
            table = pa.concat_tables(pq.read_table(file, columns=columns) for file in files)
            features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
            names = features[self.label_column]["names"]
        except (pa.ArrowInvalid, KeyError, TypeError) as error:
            raise InputError(
                f"{files[0]} is not Parquet with the columns {' and '.join(columns)} and their "
                f"class names. Download it again from {source}."
            ) from error
        images = [cell["bytes"] for cell in table[self.image_column].to_pylist()]
        return names, images, table[self.label_column].to_pylist()
