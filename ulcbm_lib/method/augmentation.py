"""Section 3.2: paste patches of rare concepts where they cover no reliable box.

A box is (left, top, right, bottom) in pixels, with the last two excluded.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from ulcbm_lib.method.losses import Pools

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Paste:
    """A new image: `patch` of `source`, which shows `concept`, over `window` of `target`."""

    concept: int
    source: int
    patch: Box
    target: int
    window: Box


def rare_concepts(counts: Tensor, rare_quantile: float, target_quantile: float) -> Tensor:
    """How many more labels each concept needs [V]: 0, unless it is among the rarest seen."""
    seen = counts[counts > 0].double()
    rare = (counts > 0) & (counts <= seen.quantile(rare_quantile))
    return (seen.quantile(target_quantile).ceil().long() - counts).clamp(min=0) * rare


def to_pixels(boxes: Tensor, size: tuple[int, int]) -> list[Box]:
    """Round boxes [n, 4], in shares of an image of `size` (width, height), out to whole pixels."""
    scale = torch.tensor(size)
    low = torch.minimum((boxes[:, :2] * scale).floor().long(), scale - 1)
    high = torch.maximum((boxes[:, 2:4] * scale).ceil().long(), low + 1)
    return [
        (left, top, right, bottom)
        for left, top, right, bottom in torch.cat([low, high], 1).tolist()
    ]


def free_window(
    size: tuple[int, int],
    occupied: Sequence[Box],
    sides: Sequence[float],
    generator: torch.Generator,
) -> Box | None:
    """Draw uniformly among the windows that share no pixel with an occupied box.

    `sides` are the window's width and height as shares of the image's; the first that fits is
    used. Every position is considered, so None means that there is no room.
    """
    for side in sides:
        width, height = (max(1, round(side * length)) for length in size)
        free = torch.ones(
            size[1] - height + 1, size[0] - width + 1, dtype=torch.bool
        )  # top left corners
        for left, top, right, bottom in occupied:
            free[max(0, top - height + 1) : bottom, max(0, left - width + 1) : right] = False
        if free.any():
            top, left = _draw(free.nonzero(), generator).tolist()
            return left, top, left + width, top + height
    return None


def plan_pastes(
    needed: Tensor,
    images: Tensor,
    classes: Tensor,
    pools: Pools,
    boxes: Tensor,
    threshold: float,
    size_of: Callable[[int], tuple[int, int]],
    sides: Sequence[float],
    limit: int | None,
    generator: torch.Generator,
) -> tuple[list[Paste], Counter[str]]:
    """Choose the new images, one for each rare concept in turn, the rarest first.

    `needed` [V] is from `rare_concepts`. `classes` [N] and `boxes` [N, P, 3, 5] cover the whole
    data set, and only the rows named in `images` serve as sources and targets. A target is an
    image of a class that has the concept in its pool, and lacks the label; it is used once for
    a concept, so the loop ends. Returns the plan, and for the labels that it could not supply,
    a count by cause.
    """
    reliable = boxes[..., 4].double() >= max(threshold, 0)  # [N, P, 3]
    labels = pools.spread(reliable[images, :, 0], classes[images])
    could_have = pools.mask[classes[images]] & ~labels
    left = {
        int(c): int(needed[c]) for c in needed.argsort(descending=True, stable=True) if needed[c]
    }
    sources, targets = {concept: images[labels[:, concept]] for concept in left}, {}
    for concept in left:
        candidates = images[could_have[:, concept]]
        targets[concept] = candidates[torch.randperm(len(candidates), generator=generator)].tolist()

    plan: list[Paste] = []
    skipped: Counter[str] = Counter()
    crowded: set[int] = set()
    while left:
        for concept in list(left):
            if limit is not None and len(plan) >= limit:
                skipped["over the cap"] += left.pop(concept)
                continue
            window = None
            while window is None and targets[concept]:
                target = targets[concept].pop()
                occupied = to_pixels(boxes[target][reliable[target]], size_of(target))
                window = free_window(size_of(target), occupied, sides, generator)
                if window is None:
                    crowded.add(concept)
            if window is None:
                skipped["no room" if concept in crowded else "no target"] += left.pop(concept)
                continue
            source = int(_draw(sources[concept], generator))
            best_box = boxes[source, pools.members[classes[source]] == concept, 0]
            plan.append(
                Paste(concept, source, to_pixels(best_box, size_of(source))[0], target, window)
            )
            left[concept] -= 1
            if not left[concept]:
                del left[concept]
    return plan, skipped


def paste_patch(target: Tensor, source: Tensor, paste: Paste) -> Tensor:
    """The patch, resized to the window, over a copy of the target. Images are uint8 [3, H, W]."""
    left, top, right, bottom = paste.patch
    patch = source[None, :, top:bottom, left:right].float()
    left, top, right, bottom = paste.window
    resized = interpolate(patch, (bottom - top, right - left), mode="bilinear", antialias=True)
    pasted = target.clone()
    pasted[:, top:bottom, left:right] = resized[0].round().to(target.dtype)
    return pasted


def _draw(rows: Tensor, generator: torch.Generator) -> Tensor:
    return rows[int(torch.randint(len(rows), (), generator=generator))]
