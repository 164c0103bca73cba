"""The encoder and the detector behind the cache. A model loads only if something is missing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ulcbm_lib.pretrained.backend import Detector, Encoder
from ulcbm_lib.pretrained.cluster import Cluster
from ulcbm_lib.pretrained.passes import Picture, chunks, decoded, fill
from ulcbm_lib.store.cache import Cache
from ulcbm_lib.store.files import digest
from ulcbm_lib.store.fingerprint import code_key

# The key of notebook 02's `best_boxes`. Caches of format 1 hold its results, and name no code.
USUAL_BOXES = "0e8a2990ab7130487498323dbaa7fc0a"

Select = Callable[[Tensor, Tensor], Tensor]


@dataclass
class CachedEncoder:
    """Unit vectors [n, d] for pictures and for texts."""

    backend: str
    model: Encoder
    cache_root: Path
    cluster: Cluster | None = None

    @property
    def identity(self) -> dict[str, Any]:
        return {"backend": self.backend, **self.model.identity()}

    def images(self, pictures: Sequence[Picture]) -> Tensor:
        cache = self._cache("images")
        keys = [digest(picture.digest) for picture in pictures]
        new = {key: p for key, p in zip(keys, pictures, strict=True) if key not in cache}
        work = [([key], (picture, None)) for key, picture in new.items()]
        fill(cache.add, work, self._images, "Encoding images", self.cluster)
        return cache.rows(keys)

    def texts(self, texts: Sequence[str]) -> Tensor:
        cache = self._cache("texts")
        keys = [digest(text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in cache}
        fill(cache.add, [([key], text) for key, text in new.items()], self._texts, "Encoding texts")
        return cache.rows(keys)

    def _cache(self, kind: str) -> Cache:
        return Cache(self.cache_root, kind, self.identity)

    def _images(self, items: Sequence[tuple[Picture, None]]) -> Iterator[Tensor]:
        for images, _ in decoded(items, self.model.batch):
            yield from self.model.images(images).split(1)

    def _texts(self, texts: Sequence[str]) -> Iterator[Tensor]:
        for batch in chunks(texts, 2 * self.model.batch):
            yield from self.model.texts(list(batch)).split(1)


@dataclass
class CachedDetector:
    """Scored boxes, stored for each pair of a picture and a concept."""

    backend: str
    model: Detector
    cache_root: Path
    cluster: Cluster | None = None
    size: int = 768

    @property
    def identity(self) -> dict[str, Any]:
        return {"backend": self.backend, **self.model.identity(), "size": self.size}

    @property
    def batch(self) -> int:
        return 16 if self.model.device.type != "cpu" else 2 if self.size > 512 else 8

    def ground(
        self,
        pictures: Sequence[Picture],
        pools: Sequence[Sequence[str]],
        select: Select,
        class_names: Sequence[str] = (),
    ) -> Tensor:
        """What `select(scores, proposals)` keeps for `pools[i]` in `pictures[i]`.

        Returns [pictures, largest pool, ...], padded with -1. A detector that reads a pool as a
        whole also reads the name of each picture's class, as in VLG-CBM.
        """
        return self.ground_all(pictures, pools, [select], class_names)[0]

    def ground_all(
        self,
        pictures: Sequence[Picture],
        pools: Sequence[Sequence[str]],
        selects: Sequence[Select],
        class_names: Sequence[str] = (),
    ) -> list[Tensor]:
        """`ground` for each of `selects`, in one pass of the detector."""
        if class_names and self.model.READS_POOL:
            named = [[name, *pool] for name, pool in zip(class_names, pools, strict=True)]
            return [found[:, 1:] for found in self.ground_all(pictures, named, selects)]
        caches = list(map(self._cache, selects))
        keys = list(map(self._keys, pictures, pools))
        work = []
        for picture, pool, pool_keys in zip(pictures, pools, keys, strict=True):
            pairs = zip(pool_keys, pool, strict=True)
            if new := {key: text for key, text in pairs if not all(key in c for c in caches)}:
                work.append((list(new), (picture, list(new.values()))))

        def store(done: list[str], *kept: Tensor) -> None:
            for cache, rows in zip(caches, kept, strict=True):
                cache.add(done, rows)

        fill(store, work, partial(self._detect, selects), "Grounding", self.cluster)
        return [pad_sequence(list(map(c.rows, keys)), True, padding_value=-1) for c in caches]

    def _cache(self, select: Select) -> Cache:
        edited = {} if (key := code_key(select)) == USUAL_BOXES else {"select": key}
        return Cache(self.cache_root, "boxes", self.identity | edited)

    def _detect(
        self, selects: Sequence[Select], items: Sequence[tuple[Picture, list[str]]]
    ) -> Iterator[list[Tensor]]:
        for images, pools in decoded(items, self.batch):
            for scores, boxes in self.model.propose(images, pools, self.size):
                yield [select(scores.float().cpu(), boxes.float().cpu()) for select in selects]

    def _keys(self, picture: Picture, pool: Sequence[str]) -> list[str]:
        context = sorted(pool) if self.model.READS_POOL else None
        return [digest(picture.digest, concept, context) for concept in pool]
