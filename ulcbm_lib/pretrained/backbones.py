"""The two pretrained models of `located`, behind the cache. Each loads only if it is needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image, ImageStat
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.cached import CachedDetector
from ulcbm_lib.pretrained.cluster import Cluster
from ulcbm_lib.pretrained.dino import Dino
from ulcbm_lib.pretrained.feature_cache import FeatureCache
from ulcbm_lib.pretrained.passes import Picture, chunks
from ulcbm_lib.store.cache import SHARD, Cache
from ulcbm_lib.store.files import digest, private

Box = Sequence[float]  # left, top, right and bottom, as shares of the image
Change = tuple[int, Sequence[Box], Sequence[int] | None]  # an image, and `altered`'s arguments

GREY = [128, 128, 128]


class Altered(NamedTuple):
    digest: str
    open: Callable[[], Image.Image]


def altered(picture: Picture, boxes: Sequence[Box], colour: Sequence[int] | None) -> Altered:
    """The picture with the boxes painted, or with no colour, cropped to the one box."""
    return Altered(digest(picture.digest, *boxes, colour), partial(_alter, picture, boxes, colour))


def painted_over(picture: Picture, boxes: Sequence[Box]) -> Altered:
    """In the picture's own median colour. Paint that stands out would be one more object in it."""

    def paint() -> Image.Image:
        return _alter(picture, boxes, ImageStat.Stat(picture.open()).median)

    return Altered(digest(picture.digest, *boxes, "median"), paint)


def _alter(picture: Picture, boxes: Sequence[Box], colour: Sequence[int] | None) -> Image.Image:
    image = picture.open()
    for box in boxes:
        left, top, right, bottom = (x * side for x, side in zip(box, image.size * 2, strict=True))
        if colour is None:
            return image.resize(image.size, box=(left, top, right, bottom))
        image.paste(tuple(colour), (round(left), round(top), round(right), round(bottom)))
    return image


@dataclass
class Backbones:
    dino: Dino
    find_detector: Callable[[], CachedDetector]
    cache_root: Path
    cluster: Cluster | None = None

    @cached_property
    def detector(self) -> Any:
        found = self.find_detector()
        if not hasattr(found.model, "proposals"):
            raise InputError(
                f"located learns from OWL-ViT, and not from {found.backend}. Use --set "
                "detector.backend=owlvit, or --set papers=ulcbm for the paper's method."
            )
        return found

    @cached_property
    def patches(self) -> FeatureCache:
        folder = private(self.cache_root / "patches") / digest(self.dino.identity())
        read = self.dino.patches
        batch = self.dino.batch
        device = self.dino.device
        return FeatureCache(read, batch, device, folder, "Encoding images", self.cluster)

    @cached_property
    def proposals(self) -> FeatureCache:
        detector = self.detector
        read = partial(detector.model.proposals, size=detector.size)
        folder = private(self.cache_root / "proposals") / digest(detector.identity)
        batch = detector.batch
        device = detector.model.device
        return FeatureCache(read, batch, device, folder, "Looking for parts", self.cluster)

    def refuse_long(self, nouns: Sequence[str]) -> None:
        cache = Cache(self.cache_root, "nouns", self.detector.identity)
        if new := [noun for noun in nouns if digest(noun) not in cache]:
            self.detector.model.refuse_long_phrases(new)

    def texts(self, nouns: Sequence[str]) -> Tensor:
        cache = Cache(self.cache_root, "nouns", self.detector.identity)
        for new in chunks([noun for noun in nouns if digest(noun) not in cache], SHARD):
            cache.add(list(map(digest, new)), self.detector.model.texts(list(new)))
        return cache.rows(list(map(digest, nouns)))


@dataclass
class FeatureDataset:
    """Training images as the method asks for them: by number, and a batch at a time."""

    backbones: Backbones
    pictures: Sequence[Picture]
    seed: int
    covers: Sequence[Sequence[Box]] = ()  # for each image, what the encoder must not see

    @cached_property
    def sample_keys(self) -> Tensor:
        """A random number for each image, which stays the same while others come and go."""
        return torch.tensor([int(digest(self.seed, p.digest)[:12], 16) for p in self.pictures])

    def patches(self, images: Tensor) -> Iterator[Tensor]:
        return self.backbones.patches([self._painted(int(image)) for image in images])

    def altered(self, changes: Sequence[Change]) -> Iterator[Tensor]:
        return self.backbones.patches(
            [altered(self._painted(i), boxes, rgb) for i, boxes, rgb in changes]
        )

    def proposals(self, images: Tensor) -> Iterator[Tensor]:
        return self.backbones.proposals([self.pictures[image] for image in images])

    def texts(self, nouns: Sequence[str]) -> Tensor:
        return self.backbones.texts(nouns)

    def painted(self, covers: Sequence[Sequence[Box]]) -> "FeatureDataset":
        return replace(self, covers=covers)

    def as_encoded(self) -> list[Picture]:
        return list(map(self._painted, range(len(self.pictures))))

    def _painted(self, image: int) -> Picture:
        boxes = self.covers[image] if self.covers else ()
        return painted_over(self.pictures[image], boxes) if boxes else self.pictures[image]
