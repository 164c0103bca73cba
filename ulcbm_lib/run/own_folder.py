"""A user's folder of images, read with what the cache and earlier runs know of it."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from ulcbm_lib.data import folder
from ulcbm_lib.data.copies import SIDE, Glance
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.layout import read_layout
from ulcbm_lib.data.sides import Earlier
from ulcbm_lib.run.cache import Cache
from ulcbm_lib.run.figures import read_table
from ulcbm_lib.run.files import read_kept
from ulcbm_lib.run.passes import SHARD
from ulcbm_lib.run.places import PREDICTIONS, SPLIT, cache_root

DIGEST = 80  # bytes of a cached row; the thumbnail follows


def read(root: Path, runs: Iterable[Path]) -> Dataset:
    """The split is that of the first of `runs` that has one.

    Every notebook reads the folder, so what a file's pixels give is kept by the file's bytes.
    """
    cache = Cache(cache_root(), "glances", {"folder": ascii(str(root.resolve())), "side": SIDE})
    new: dict[str, Glance] = {}

    def store() -> None:
        rows = [g.digest.encode().ljust(DIGEST) + g.thumbnail.tobytes() for g in new.values()]
        cache.add(list(new), torch.tensor(np.array([np.frombuffer(r, np.uint8) for r in rows])))
        new.clear()

    def glance_at(path: Path) -> Glance:
        with path.open("rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        if key in cache:
            row = cache.rows([key])[0].numpy()
            return Glance(
                row[:DIGEST].tobytes().decode().strip(), row[DIGEST:].reshape(SIDE, -1, 3)
            )
        if len(new) == SHARD:
            store()
        return new.setdefault(key, Glance.of(path))

    try:
        return folder.read(
            read_layout(root), glance_at, next(filter(None, map(_earlier, runs)), None)
        )
    finally:
        store()


def _earlier(run: Path) -> Earlier | None:
    if stored := read_kept(run / "own" / SPLIT):
        return Earlier(stored["sides"])
    tested: set[str] = set()
    with suppress(OSError, ValueError, KeyError):
        tested = set(read_table(run / "own" / PREDICTIONS, ["image"])["image"])
    fingerprint = read_kept(run / "own" / "01_concepts.json").get("data")
    return Earlier({}, fingerprint, tested) if fingerprint or tested else None
