"""Exported from notebooks/04_augmentation.ipynb. Edit the cells there."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from ulcbm_lib.method.losses import Pools


def rare_concepts(counts: Tensor, rare_quantile: float, target_quantile: float) -> Tensor:
    """How many more labels each concept needs."""
    seen = counts[counts > 0].double()
    rare = (counts > 0) & (counts <= seen.quantile(rare_quantile))
    return (seen.quantile(target_quantile).ceil().long() - counts).clamp(min=0) * rare


Box = tuple[int, ...]
Size = tuple[int, int]  # width and height


def to_pixels(boxes: Tensor, size: Size) -> list[Box]:
    scale = torch.tensor(size)
    low = torch.minimum((boxes[:, :2] * scale).floor().long(), scale - 1)
    high = torch.maximum((boxes[:, 2:4] * scale).ceil().long(), low + 1)
    return [tuple(box) for box in torch.cat([low, high], dim=1).tolist()]


WINDOWS = (0.25, 0.15)


def free_window(size: Size, occupied: Sequence[Box], generator: torch.Generator) -> Box | None:
    for side in WINDOWS:
        width, height = (max(1, round(side * length)) for length in size)
        free = torch.ones(size[1] - height + 1, size[0] - width + 1, dtype=torch.bool)
        for left, top, right, bottom in occupied:
            free[max(0, top - height + 1) : bottom, max(0, left - width + 1) : right] = False
        if free.any():
            top, left = draw(free.nonzero(), generator).tolist()
            return left, top, left + width, top + height
    return None


def draw(rows: Tensor, generator: torch.Generator) -> Tensor:
    return rows[int(torch.randint(len(rows), (), generator=generator))]


def margins(size: Size) -> list[Box]:
    (width, height) = size
    side = min(size)
    x = math.ceil((width - side) / 2)
    y = math.ceil((height - side) / 2)
    if x:
        return [(0, 0, x, height), (width - x, 0, width, height)]
    return [(0, 0, width, y), (0, height - y, width, height)] if y else []


@dataclass(frozen=True)
class Paste:
    concept: int
    source: int
    patch: Box
    target: int
    window: Box


def paste_patch(target: Tensor, source: Tensor, paste: Paste) -> Tensor:
    """Images are uint8 [3, height, width]."""
    left, top, right, bottom = paste.patch
    patch = source[None, :, top:bottom, left:right].float()
    pasted = target.clone()
    left, top, right, bottom = paste.window
    resized = interpolate(patch, (bottom - top, right - left), mode="bilinear", antialias=True)
    pasted[:, top:bottom, left:right] = resized[0].round().to(target.dtype)
    return pasted


def pastes_of(
    concept: int,
    sources: Tensor,
    targets: list[int],
    slots: Tensor,
    boxes: Tensor,
    reliable: Tensor,
    size_of: Callable[[int], Size],
    generator: torch.Generator,
    cropped: bool,
) -> Iterator[Paste | str]:
    """`slots` [images, largest pool] marks the concept's place in each image's pool."""
    cause = "no target"
    for target in reversed(targets):
        occupied = to_pixels(boxes[target][reliable[target]], size_of(target))
        occupied += margins(size_of(target)) if cropped else []
        if window := free_window(size_of(target), occupied, generator):
            source = int(draw(sources, generator))
            (patch,) = to_pixels(boxes[source, slots[source], 0], size_of(source))
            yield Paste(concept, source, patch, target, window)
        else:
            cause = "no room"
    yield cause


def take_turns(
    offers: Mapping[int, Iterator[Paste | str]], needed: Tensor, limit: int | None
) -> tuple[list[Paste], Counter[str]]:
    plan: list[Paste] = []
    skipped: Counter[str] = Counter()
    left = {concept: int(needed[concept]) for concept in offers}
    while wanting := [concept for concept in left if left[concept]]:
        for concept in wanting:
            offer = "over the cap" if len(plan) == limit else next(offers[concept])
            if isinstance(offer, str):
                skipped[offer] += left.pop(concept)
            else:
                plan.append(offer)
                left[concept] -= 1
    return plan, skipped


def plan_pastes(
    images: Tensor,
    classes: Tensor,
    pools: Pools,
    boxes: Tensor,
    threshold: float,
    size_of: Callable[[int], Size],
    settings: Any,
    generator: torch.Generator,
    cropped: bool = False,
) -> tuple[list[Paste], Counter[str]]:
    reliable = boxes[..., 4].double() >= max(threshold, 0)  # [images, largest pool, 3]
    labels = pools.spread(reliable[images, :, 0], classes[images])
    offers = {}
    needed = rare_concepts(labels.sum(dim=0), settings.rare_quantile, settings.target_quantile)
    lacking = pools.mask[classes[images]] & ~labels
    for c in needed.argsort(descending=True, stable=True)[: needed.count_nonzero()].tolist():
        targets = images[lacking[:, c]]
        order = targets[torch.randperm(len(targets), generator=generator)].tolist()
        sources = images[labels[:, c]]
        slots = pools.members[classes] == c
        offers[c] = pastes_of(
            c, sources, order, slots, boxes, reliable, size_of, generator, cropped
        )
    return take_turns(offers, needed, settings.max_images)


def compose(target: Any, source: Any, paste: Paste) -> Image.Image:
    target, source = (torch.tensor(np.array(p.open())).permute(2, 0, 1) for p in (target, source))
    return Image.fromarray(paste_patch(target, source, paste).permute(1, 2, 0).numpy())


def make_pastes(
    plans: Sequence[Sequence[Paste]],
    originals: Sequence[Any],
    labels_in: Callable[[int], Tensor],
    embed: Callable[[list[Any]], Tensor],
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each new image's trial, target, labels and embedding. `labels_in` a trial are all images'."""
    pastes = [(trial, paste) for trial, plan in enumerate(plans) for paste in plan]
    rows = [(trial, paste.target, paste.concept) for trial, paste in pastes]
    trials, targets, concepts = torch.tensor(rows, dtype=torch.long).view(-1, 3).T
    labels = torch.cat([labels_in(trial)[targets[trials == trial]] for trial in range(len(plans))])
    labels[torch.arange(len(pastes)), concepts] = True
    drawings = [partial(compose, originals[p.target], originals[p.source], p) for _, p in pastes]
    return trials, targets, labels, embed(drawings)
