"""The encoder and the detector behind the cache. A model loads only if something is missing."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ulcbm_lib.data.images import Picture
from ulcbm_lib.pretrained import hub
from ulcbm_lib.pretrained.encoder import Encoder
from ulcbm_lib.run.cache import Cache
from ulcbm_lib.run.files import digest
from ulcbm_lib.run.passes import SHARD, chunks, decoded, fill
from ulcbm_lib.run.settings import Settings

if TYPE_CHECKING:  # it imports torchvision, which a run on a filled cache can do without
    from ulcbm_lib.pretrained.detector import Detector

DINO_FILES = {
    "swin-b": ("groundingdino_swinb_cogcoor.pth",),
    "swin-t": ("groundingdino_swint_ogc.pth",),
}
WHOLE = [0.0, 0.0, 1.0, 1.0]


def _for_worker(
    settings: Settings, role: str, weights: hub.Weights, dtype: torch.dtype
) -> Settings:
    """The same weights and precision on whichever device another machine has."""
    section = getattr(settings, role).model_copy(update={"model": weights.pinned})
    device = "cpu" if settings.device == "cpu" else "auto"
    precision = str(dtype).removeprefix("torch.")
    return settings.model_copy(update={role: section, "device": device, "precision": precision})


class CachedEncoder:
    """Unit vectors [n, d] for pictures and for texts."""

    def __init__(self, settings: Settings, cache_root: Path) -> None:
        self.run_settings, self.settings, self.cache_root = settings, settings.encoder, cache_root
        self.device = hub.pick_device(settings.device)
        self.dtype = hub.pick_dtype(settings.precision, self.device)
        self.batch = 8 if self.device.type == "cpu" else SHARD
        clip = self.settings.backend == "open_clip"
        if clip:
            from ulcbm_lib.pretrained.clip import find_clip

            self.weights, self.config = find_clip(self.settings.model, self.settings.architecture)
        else:
            self.weights, self.config = hub.find_weights(self.settings.model), None
        self.identity = {
            "backend": self.settings.backend,
            "architecture": (self.config or self.settings.architecture) if clip else None,
            "revision": self.weights.revision,
            "precision": str(self.dtype),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A Ray worker gets the settings, and loads the model itself."""
        settings = _for_worker(self.run_settings, "encoder", self.weights, self.dtype)
        return type(self), (settings, self.cache_root)

    @cached_property
    def model(self) -> Encoder:
        if self.settings.backend == "open_clip":
            from ulcbm_lib.pretrained.clip import Clip

            architecture = None if self.config else self.settings.architecture
            return Clip(self.weights, architecture, self.device, self.dtype)
        from ulcbm_lib.pretrained.siglip import Siglip

        return Siglip(self.weights.pinned, self.device, self.dtype)

    def images(self, pictures: Sequence[Picture]) -> Tensor:
        cache, keys = self._cache("images"), [digest(picture.digest) for picture in pictures]
        new = {key: p for key, p in zip(keys, pictures, strict=True) if key not in cache}
        work = [([key], (picture, None)) for key, picture in new.items()]
        fill(cache.add, work, self._images, "Encoding images", self.run_settings)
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

        fill(store, work, self._regions, "Encoding regions", self.run_settings)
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


class CachedDetector:
    """Scored boxes, stored for each pair of a picture and a concept."""

    def __init__(self, settings: Settings, size: int, cache_root: Path) -> None:
        self.run_settings, self.settings = settings, settings.detector
        self.size, self.cache_root = size, cache_root
        self.device = hub.pick_device(settings.device)
        self.dino = self.settings.backend == "grounding_dino"
        self.dtype = torch.float32 if self.dino else hub.pick_dtype(settings.precision, self.device)
        self.batch = 16 if self.device.type != "cpu" else 2 if size > 512 else 8
        files = DINO_FILES[self.settings.architecture] if self.dino else ()
        self.weights = hub.find_weights(self.settings.model, files)
        self.identity = {
            "backend": self.settings.backend,
            "architecture": self.settings.architecture if self.dino else None,
            "revision": self.weights.revision,
            "precision": str(self.dtype),
            "size": size,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        settings = _for_worker(self.run_settings, "detector", self.weights, self.dtype)
        return type(self), (settings, self.size, self.cache_root)

    @cached_property
    def model(self) -> "Detector":
        if self.dino:
            from ulcbm_lib.pretrained.grounding_dino import GroundingDino

            checkpoint = self.weights.folder / DINO_FILES[self.settings.architecture][0]
            return GroundingDino(self.settings.architecture, checkpoint, self.size, self.device)
        from ulcbm_lib.pretrained.owlvit import OwlVit

        return OwlVit(self.weights.pinned, self.size, self.device, self.dtype)

    def ground(self, pictures: Sequence[Picture], pools: Sequence[Sequence[str]]) -> Tensor:
        """Ground `pools[i]` in `pictures[i]`.

        Returns [pictures, largest pool, 3, 5]: each concept's best three boxes, as left, top,
        right and bottom in shares of the picture, then the score. Padding is -1.
        """
        cache = Cache(self.cache_root, "boxes", self.identity)
        keys, work = [], []
        for picture, pool in zip(pictures, pools, strict=True):
            keys.append(self._keys(picture, pool))
            missing = {
                k: concept for k, concept in zip(keys[-1], pool, strict=True) if k not in cache
            }
            if missing:
                work.append((list(missing), (picture, list(missing.values()))))
        fill(cache.add, work, self._detect, "Grounding", self.run_settings)
        rows = [cache.rows(picture_keys) for picture_keys in keys]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)

    def missing(self, pictures: Sequence[Picture], pools: Sequence[Sequence[str]]) -> int:
        """How many of the pictures `ground` would have to look at."""
        cache = Cache(self.cache_root, "boxes", self.identity)
        return sum(
            not all(key in cache for key in keys) for keys in map(self._keys, pictures, pools)
        )

    def refuse_long_phrases(self, phrases: list[str]) -> None:
        """Stop now, and not at the first image of the phrase's class. It loads no weights."""
        if not self.dino:
            from ulcbm_lib.pretrained.owlvit import refuse_long_queries

            refuse_long_queries(self.weights.pinned, phrases)

    def _detect(self, items: Sequence[tuple[Picture, list[str]]]) -> Iterator[Tensor]:
        for images, pools in decoded(items, self.batch):
            yield from self.model.detect(images, pools)

    def _keys(self, picture: Picture, pool: Sequence[str]) -> list[str]:
        # Grounding DINO reads the pool as one prompt, so its scores depend on all of it.
        context = sorted(pool) if self.dino else None
        return [digest(picture.digest, concept, context) for concept in pool]
