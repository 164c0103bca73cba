"""The encoder and the detector behind the cache. A model loads only if something is missing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ulcbm_lib.cache import SHARD, Cache
from ulcbm_lib.files import digest
from ulcbm_lib.fingerprint import code_key
from ulcbm_lib.pretrained.backend import Detector, Encoder
from ulcbm_lib.pretrained.passes import Cluster, Picture, chunks, decoded, fill

WHOLE = [0.0, 0.0, 1.0, 1.0]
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

    @property
    def batch(self) -> int:
        return 8 if self.model.device.type == "cpu" else SHARD

    def images(self, pictures: Sequence[Picture]) -> Tensor:
        cache, keys = self._cache("images"), [digest(picture.digest) for picture in pictures]
        new = {key: p for key, p in zip(keys, pictures, strict=True) if key not in cache}
        work = [([key], (picture, None)) for key, picture in new.items()]
        fill(cache.add, work, self._images, "Encoding images", self.cluster)
        return cache.rows(keys)

    def missing(self, pictures: Sequence[Picture]) -> int:
        cache = self._cache("images")
        return sum(digest(picture.digest) not in cache for picture in pictures)

    def regions(self, pictures: Sequence[Picture], boxes: Tensor) -> Tensor:
        """What is in each picture's boxes [pictures, P, 4], as [pictures, P, d] in half precision.

        A box of -1 is padding, and stands for the whole picture. The same pass stores what `images`
        would give, so call this first where both are needed.
        """
        cache, images = self._cache("regions"), self._cache("images")
        boxes = boxes.where(boxes[..., :1] >= 0, torch.tensor(WHOLE))
        keys, work, wholes = [], [], set()
        for picture, own in zip(pictures, boxes.tolist(), strict=True):
            keys.append([digest(picture.digest, box) for box in own])
            new = {key: box for key, box in zip(keys[-1], own, strict=True) if key not in cache}
            if new and (whole := digest(picture.digest)) not in images:
                new[whole] = WHOLE
                wholes.add(whole)
            if new:
                work.append((list(new), (picture, torch.tensor(list(new.values())))))

        def store(done: list[str], rows: Tensor) -> None:
            whole = torch.tensor([key in wholes for key in done])
            images.add([key for key in done if key in wholes], rows[whole])
            cache.add([key for key in done if key not in wholes], rows[~whole].half())

        fill(store, work, self._regions, "Encoding regions", self.cluster)
        return torch.stack([cache.rows(picture_keys) for picture_keys in keys])

    def texts(self, texts: Sequence[str]) -> Tensor:
        cache, keys = self._cache("texts"), [digest(text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in cache}
        fill(cache.add, [([key], text) for key, text in new.items()], self._texts, "Encoding texts")
        return cache.rows(keys)

    def _cache(self, kind: str) -> Cache:
        return Cache(self.cache_root, kind, self.identity)

    def _images(self, items: Sequence[tuple[Picture, None]]) -> Iterator[Tensor]:
        for images, _ in decoded(items, self.batch):
            yield from self.model.images(images).split(1)

    def _regions(self, items: Sequence[tuple[Picture, Tensor]]) -> Iterator[Tensor]:
        for images, boxes in decoded(items, self.batch):
            yield from self.model.regions(images, boxes).split([len(own) for own in boxes])

    def _texts(self, texts: Sequence[str]) -> Iterator[Tensor]:
        for batch in chunks(texts, 2 * self.batch):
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
        if class_names and self.model.READS_POOL:
            named = [[name, *pool] for name, pool in zip(class_names, pools, strict=True)]
            return self.ground(pictures, named, select)[:, 1:]
        cache, keys, work = self._cache(select), list(map(self._keys, pictures, pools)), []
        for picture, pool, own in zip(pictures, pools, keys, strict=True):
            if new := {key: text for key, text in zip(own, pool, strict=True) if key not in cache}:
                work.append((list(new), (picture, list(new.values()))))
        fill(cache.add, work, partial(self._detect, select), "Grounding", self.cluster)
        rows = [cache.rows(picture_keys) for picture_keys in keys]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)

    def missing(
        self, pictures: Sequence[Picture], pools: Sequence[Sequence[str]], select: Select
    ) -> int:
        """How many of the pictures `ground` would have to look at."""
        cache, keys = self._cache(select), map(self._keys, pictures, pools)
        return sum(not all(key in cache for key in own) for own in keys)

    def _cache(self, select: Select) -> Cache:
        edited = {} if (key := code_key(select)) == USUAL_BOXES else {"select": key}
        return Cache(self.cache_root, "boxes", self.identity | edited)

    def _detect(
        self, select: Select, items: Sequence[tuple[Picture, list[str]]]
    ) -> Iterator[Tensor]:
        for images, pools in decoded(items, self.batch):
            for scores, boxes in self.model.propose(images, pools, self.size):
                yield select(scores.float().cpu(), boxes.float().cpu())

    def _keys(self, picture: Picture, pool: Sequence[str]) -> list[str]:
        context = sorted(pool) if self.model.READS_POOL else None
        return [digest(picture.digest, concept, context) for concept in pool]
