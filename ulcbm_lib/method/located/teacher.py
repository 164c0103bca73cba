"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from collections.abc import Iterator
from collections.abc import Sequence
from torch import Tensor
from typing import Any
from typing import Protocol
from ulcbm_lib.method.located.phrases import singular
import math
import torch


COMMON = (
    "head body neck mouth eye ear nose leg foot tail grass leaves branch ground sky water rock "
    "wall animal object face hand"
)


def look_for(proposals: Tensor, texts: Tensor, rivals: Tensor) -> Tensor:
    """Each noun's box and score in one image, [nouns, 5]. The common nouns come last."""
    logits = proposals[:, 4:].float() @ texts.T  # [boxes, nouns]
    usual = logits[:, -len(COMMON.split()) :].mean(dim=1)
    best = (logits - usual[:, None] / 2).argmax(dim=0)
    own, other = logits[best].diagonal(), logits[best].where(rivals, -torch.inf).amax(dim=1)
    scores = own - usual[best] + (own - other).clamp(max=1) / 2
    return torch.cat([proposals[best, :4].float(), scores[:, None]], dim=1)


class Photos(Protocol):
    @property
    def sample_keys(self) -> Tensor: ...
    def patches(self, images: Tensor) -> Iterator[Tensor]: ...
    def altered(self, changes: Sequence[Any]) -> Iterator[Tensor]: ...
    def proposals(self, images: Tensor) -> Iterator[Tensor]: ...
    def texts(self, nouns: Sequence[str]) -> Tensor: ...


def teachers(images: Tensor, classes: Tensor, sample_keys: Tensor) -> Tensor:
    ranked = images[sample_keys[images].argsort(descending=True)]
    count = min(10, max(3, 400 // len(classes.unique())))
    return torch.cat([ranked[classes[ranked] == label][:count] for label in classes.unique()])


def sightings(photos: Photos, images: Tensor, nouns: Sequence[str]) -> Tensor:
    """[images, nouns and then common nouns, 5]"""
    asked = [*nouns, *COMMON.split()]
    words = [set(map(singular, noun.split())) for noun in asked]
    texts, rivals = photos.texts(asked), torch.tensor([[not a & b for a in words] for b in words])
    each = (one for batch in photos.proposals(images) for one in batch)
    return torch.stack([look_for(one, texts, rivals) for one in each])


def comparable(seen: Tensor, common: Tensor) -> Tensor:
    """[images, nouns]: the scores, on one scale for all kinds of image."""
    clarity = float(common[..., 4].topk(3).values.mean())
    if clarity < 2.6:
        return torch.full(seen.shape[:2], torch.nan)  # which reaches no level
    return seen[..., 4] + min(1, max(0, 0.8 * (4.75 - clarity)))


def better_half(values: Tensor, classes: Tensor, count: int) -> Tensor:
    """[images, k] -> [classes, k]: the mean of the higher half of each class's values."""
    each = (values[classes == label] for label in range(count))
    return torch.stack([own.topk(math.ceil(len(own) / 2), dim=0)[0].mean(dim=0) for own in each])


def levels(usual: Tensor, wanted: Tensor, colours: Sequence[int], level: float) -> Tensor:
    """All tensors are [classes, parts]. `colours` counts those that each part is given."""
    vouched = (wanted.sum(dim=0) >= 3) & (torch.tensor(colours) >= 2)
    typical = usual.where(wanted, torch.nan).nanmedian(dim=0).values
    listing = (typical - 1.5).clamp(max=level).where(vouched, level)
    return listing.where(wanted, listing.fmax(typical - 1.2))
