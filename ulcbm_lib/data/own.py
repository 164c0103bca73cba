"""A user's folder of images, read with what the cache and earlier runs know of it."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from ulcbm_lib.data import folder
from ulcbm_lib.data.copies import SIDE, Glance
from ulcbm_lib.data.image_table import layout_of
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.sides import Earlier
from ulcbm_lib.data.spec import DatasetSpec, Source
from ulcbm_lib.files import read_kept, read_table
from ulcbm_lib.places import PREDICTIONS, SPLIT, cache_root

DIGEST = 80  # bytes of a cached row; the thumbnail follows


def load(source: Source) -> Dataset:
    """The split is that of the first of `source.runs` that has one.

    Every notebook reads the folder, so what a file's pixels give is kept by the file's bytes.
    """
    import torch  # which the check of a command's settings does without

    from ulcbm_lib.cache import SHARD, Cache

    root = source.images
    assert root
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
        earlier = next(filter(None, map(_earlier, source.runs)), None)
        return folder.read(layout_of(root), glance_at, earlier)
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


SPEC = DatasetSpec("Your images", load)
