"""A cache for a model's large outputs: one file a picture, which is read only when needed."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ulcbm_lib.pretrained.cluster import Cluster
from ulcbm_lib.pretrained.passes import Picture, chunks, decoded, fill, in_threads
from ulcbm_lib.store.cache import SHARD
from ulcbm_lib.store.files import Damaged, digest, read_tensors, write_tensors


@dataclass
class FeatureCache:
    """`read` gives a row for each image of a batch. `folder` is named by all that it depends on."""

    read: Callable[[list[Image.Image]], Tensor]
    batch: int
    device: torch.device
    folder: Path
    title: str
    cluster: Cluster | None = None

    def __call__(self, pictures: Sequence[Picture]) -> Iterator[Tensor]:
        """The pictures' rows, a batch at a time."""
        self.prepare(pictures)
        for batch in chunks(pictures, SHARD):
            yield torch.stack([self._row(picture) for picture in batch])

    def missing(self, pictures: Sequence[Picture]) -> list[Picture]:
        return list({p.digest: p for p in pictures if not self._path(p.digest).exists()}.values())

    def prepare(self, pictures: Sequence[Picture]) -> None:
        work = [([picture.digest], (picture, None)) for picture in self.missing(pictures)]
        fill(self._store, work, self._rows, self.title, self.cluster)

    def pace(self, missing: Sequence[Picture]) -> float:
        """Seconds for one picture, by the second batch. The first also loads the model."""
        seconds = 0.0
        for batch in chunks(missing[: 2 * self.batch], self.batch) if not self.cluster else ():
            start = time.perf_counter()
            rows = self.read([picture.open() for picture in batch])
            self._store([picture.digest for picture in batch], rows)
            seconds = (time.perf_counter() - start) / len(batch)
        return seconds

    def _path(self, key: str) -> Path:
        return self.folder / f"{digest(key)}.safetensors"

    def _store(self, keys: list[str], rows: Tensor) -> None:
        for key, row in zip(keys, rows, strict=True):
            write_tensors(self._path(key), {"patches": row})

    def _row(self, picture: Picture) -> Tensor:
        try:
            return read_tensors(self._path(picture.digest))["patches"]
        except Damaged:
            self._store([picture.digest], rows := self.read([picture.open()]))
            return rows[0]

    def _rows(self, items: Sequence[tuple[Picture, None]]) -> Iterator[Tensor]:
        batches = (images for images, _ in decoded(items, self.batch))
        for _, rows in in_threads(self.read, batches, self.device):
            yield from rows.split(1)
