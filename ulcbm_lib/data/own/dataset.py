"""A user's folder of images, read with what the cache and earlier runs know of it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.options import PhotoRecipe
from ulcbm_lib.data.own import folder
from ulcbm_lib.data.own.attributes import read_attributes
from ulcbm_lib.data.own.copies import SIDE, Thumbnail
from ulcbm_lib.data.own.image_table import layout_of
from ulcbm_lib.data.own.layout import Layout
from ulcbm_lib.data.own.splits import EarlierSplit
from ulcbm_lib.data.spec import DatasetSpec, Source
from ulcbm_lib.store.files import read_kept, read_table
from ulcbm_lib.store.paths import PREDICTIONS, SPLIT, cache_root

DIGEST = 80  # bytes of a cached row; the thumbnail follows


def load(source: Source) -> Dataset:
    assert source.images
    return read(layout_of(source.images, source.columns), source.runs)


def read(layout: Layout, runs: Sequence[Path]) -> Dataset:
    """The split is that of the first of `runs` that has one.

    Every run reads the folder, so what a file's pixels give is kept by the file's bytes.
    """
    import torch  # which the check of a command's settings does without

    from ulcbm_lib.store.cache import SHARD, Cache

    identity = {"folder": ascii(str(layout.root.resolve())), "side": SIDE}
    cache = Cache(cache_root(), "glances", identity)
    new: dict[str, Thumbnail] = {}

    def store() -> None:
        rows = [g.digest.encode().ljust(DIGEST) + g.pixels.tobytes() for g in new.values()]
        cache.add(list(new), torch.tensor(np.array([np.frombuffer(r, np.uint8) for r in rows])))
        new.clear()

    def thumbnail_of(path: Path) -> Thumbnail:
        with path.open("rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        if key in cache:
            row = cache.rows([key])[0].numpy()
            return Thumbnail(
                row[:DIGEST].tobytes().decode().strip(), row[DIGEST:].reshape(SIDE, -1, 3)
            )
        if len(new) == SHARD:
            store()
        return new.setdefault(key, Thumbnail.of(path))

    try:
        earlier = next(filter(None, map(_earlier, runs)), None)
        return folder.read(layout, thumbnail_of, earlier)
    finally:
        store()


def _earlier(run: Path) -> EarlierSplit | None:
    if stored := read_kept(run / "own" / SPLIT):
        return EarlierSplit(stored["sides"])
    tested: set[str] = set()
    with suppress(OSError, ValueError, KeyError):
        tested = set(read_table(run / "own" / PREDICTIONS, ["image"])["image"])
    fingerprint = read_kept(run / "own" / "01_concepts.json").get("data")
    return EarlierSplit({}, fingerprint, tested) if fingerprint or tested else None


SPEC = DatasetSpec(
    "Your images",
    load,
    papers=("ulcbm", "probcbm"),
    attributes=read_attributes,
    recipe=PhotoRecipe,
    centre_crop=False,
)
