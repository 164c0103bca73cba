"""Model outputs on disk, keyed by content and settings, shared by all runs and trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from ulcbm_lib.store.files import Damaged, digest, private, read_tensors, write_json, write_tensors

SHARD = 64  # pictures or texts between two writes


class Cache:
    """One tensor row a key. `identity` holds all else that a row depends on.

    Rows are added in shards that never change, so runs can share a cache without a lock and a
    killed run loses only the shard that it was computing. Keys are values of `files.digest`.
    """

    def __init__(self, root: Path, kind: str, identity: Mapping[str, object]) -> None:
        self.folder = private(root / kind) / digest(identity)
        self.identity = identity
        self.known: dict[str, tuple[Tensor, int]] = {}
        for path in sorted(self.folder.glob("*.safetensors")):
            try:
                shard = read_tensors(path)
            except Damaged:  # its rows are computed again
                continue
            self._index([key.tobytes().hex() for key in shard["keys"].numpy()], shard["rows"])

    def __contains__(self, key: str) -> bool:
        return key in self.known

    def add(self, keys: Sequence[str], rows: Tensor) -> None:
        if not keys:
            return
        if not self.known:
            write_json(self.folder / "identity.json", self.identity)
        packed = torch.tensor([list(bytes.fromhex(key)) for key in keys], dtype=torch.uint8)
        write_tensors(self.folder / f"{digest(*keys)}.safetensors", {"keys": packed, "rows": rows})
        self._index(keys, rows)

    def rows(self, keys: Sequence[str]) -> Tensor:
        if not keys:
            return torch.empty(0)
        return torch.stack([shard[row] for shard, row in map(self.known.__getitem__, keys)])

    def _index(self, keys: Sequence[str], rows: Tensor) -> None:
        for row, key in enumerate(keys):
            self.known.setdefault(key, (rows, row))
