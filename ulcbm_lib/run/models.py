"""The encoder and the detector behind the cache. A model loads only if something is missing."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import Tensor
from tqdm import tqdm

from ulcbm_lib.data.images import Picture
from ulcbm_lib.pretrained import hub
from ulcbm_lib.pretrained.encoder import Encoder
from ulcbm_lib.run.cache import Cache
from ulcbm_lib.run.files import digest
from ulcbm_lib.run.settings import Settings

if TYPE_CHECKING:  # it imports torchvision, which a run on a filled cache can do without
    from ulcbm_lib.pretrained.detector import Detector

T = TypeVar("T")
SHARD = 64  # images or texts between two writes to the cache
CLIP_FILES = ("open_clip_model.safetensors",)
DINO_FILES = {
    "swin-b": ("groundingdino_swinb_cogcoor.pth",),
    "swin-t": ("groundingdino_swint_ogc.pth",),
}


def _chunks(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def _fill(
    cache: Cache,
    work: Sequence[tuple[list[str], T]],
    compute: Callable[[list[T]], Tensor],
    batch: int,
    title: str,
) -> None:
    """Compute and store each item of `work`, which gives one row for each of its keys."""
    if not work:
        return
    with tqdm(total=len(work), desc=title, mininterval=1, leave=False, position=0) as progress:
        for shard in _chunks(work, SHARD):
            rows = []
            for items in _chunks([item for _, item in shard], batch):
                rows.append(compute(items))
                progress.update(len(items))
            cache.add([key for keys, _ in shard for key in keys], torch.cat(rows))


class CachedEncoder:
    """Unit vectors [n, d] for pictures and for texts."""

    def __init__(self, settings: Settings, cache_root: Path) -> None:
        self.settings, self.cache_root = settings.encoder, cache_root
        self.device = hub.pick_device(settings.device)
        self.dtype = hub.pick_dtype(settings.precision, self.device)
        clip = self.settings.backend == "open_clip"
        self.weights = hub.find_weights(
            self.settings.model, CLIP_FILES if clip else hub.TRANSFORMERS_FILES
        )
        self.identity = {
            "backend": self.settings.backend,
            "architecture": self.settings.architecture if clip else None,
            "revision": self.weights.revision,
            "precision": str(self.dtype),
        }

    @cached_property
    def model(self) -> Encoder:
        if self.settings.backend == "open_clip":
            from ulcbm_lib.pretrained.clip import Clip

            checkpoint = self.weights.folder / CLIP_FILES[0]
            return Clip(self.settings.architecture, checkpoint, self.device, self.dtype)
        from ulcbm_lib.pretrained.siglip import Siglip

        return Siglip(self.weights.folder, self.device, self.dtype)

    def images(self, pictures: Sequence[Picture]) -> Tensor:
        def encode(batch: list[Picture]) -> Tensor:
            return self.model.images([picture.open() for picture in batch])

        return self._embed("images", pictures, [digest(p.digest) for p in pictures], encode, 8)

    def missing(self, pictures: Sequence[Picture]) -> int:
        cache = Cache(self.cache_root, "images", self.identity)
        return sum(digest(picture.digest) not in cache for picture in pictures)

    def regions(self, pictures: Sequence[Picture], boxes: Tensor) -> Tensor:
        """What is in each picture's boxes [pictures, P, 4], as [pictures, P, d] in half precision.

        A box of -1 is padding, and stands for the whole picture.
        """
        cache = Cache(self.cache_root, "regions", self.identity)
        boxes = boxes.where(boxes[..., :1] >= 0, torch.tensor([0.0, 0, 1, 1]))
        keys, work = [], []
        for picture, own in zip(pictures, boxes.tolist(), strict=True):
            keys.append([digest(picture.digest, box) for box in own])
            if new := {k: box for k, box in zip(keys[-1], own, strict=True) if k not in cache}:
                work.append((list(new), (picture, torch.tensor(list(new.values())))))

        def encode(batch: list[tuple[Picture, Tensor]]) -> Tensor:
            images = [picture.open() for picture, _ in batch]
            return self.model.regions(images, [own for _, own in batch]).half()

        _fill(cache, work, encode, 8, "Encoding regions")
        return torch.stack([cache.rows(picture_keys) for picture_keys in keys])

    def texts(self, texts: Sequence[str]) -> Tensor:
        keys = [digest(text) for text in texts]
        return self._embed("texts", texts, keys, lambda batch: self.model.texts(batch), 16)

    def _embed(
        self,
        kind: str,
        items: Sequence[T],
        keys: list[str],
        encode: Callable[[list[T]], Tensor],
        batch: int,
    ) -> Tensor:
        if not items:
            return torch.empty(0)
        cache = Cache(self.cache_root, kind, self.identity)
        work = [
            ([key], item)
            for key, item in dict(zip(keys, items, strict=True)).items()
            if key not in cache
        ]
        _fill(
            cache, work, encode, batch if self.device.type == "cpu" else SHARD, f"Encoding {kind}"
        )
        return cache.rows(keys)


class CachedDetector:
    """Scored boxes, stored for each pair of a picture and a concept."""

    def __init__(self, settings: Settings, size: int, cache_root: Path) -> None:
        self.settings, self.size, self.cache_root = settings.detector, size, cache_root
        self.device = hub.pick_device(settings.device)
        self.dino = self.settings.backend == "grounding_dino"
        self.dtype = torch.float32 if self.dino else hub.pick_dtype(settings.precision, self.device)
        files = DINO_FILES[self.settings.architecture] if self.dino else hub.TRANSFORMERS_FILES
        self.weights = hub.find_weights(self.settings.model, files)
        self.identity = {
            "backend": self.settings.backend,
            "architecture": self.settings.architecture if self.dino else None,
            "revision": self.weights.revision,
            "precision": str(self.dtype),
            "size": size,
        }

    @cached_property
    def model(self) -> "Detector":
        if self.dino:
            from ulcbm_lib.pretrained.grounding_dino import GroundingDino

            checkpoint = self.weights.folder / DINO_FILES[self.settings.architecture][0]
            return GroundingDino(self.settings.architecture, checkpoint, self.size, self.device)
        from ulcbm_lib.pretrained.owlvit import OwlVit

        return OwlVit(self.weights.folder, self.size, self.device, self.dtype)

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

        def detect(batch: list[tuple[Picture, list[str]]]) -> Tensor:
            images = [picture.open() for picture, _ in batch]
            return torch.cat(self.model.detect(images, [pool for _, pool in batch]))

        _fill(cache, work, detect, 2 if self.device.type == "cpu" else 16, "Grounding")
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

            refuse_long_queries(self.weights.folder, phrases)

    def _keys(self, picture: Picture, pool: Sequence[str]) -> list[str]:
        # Grounding DINO reads the pool as one prompt, so its scores depend on all of it.
        context = sorted(pool) if self.dino else None
        return [digest(picture.digest, concept, context) for concept in pool]
