"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from collections.abc import Sequence
from torch import Tensor
from typing import Any
from typing import NamedTuple
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.bottleneck import Scaler
from ulcbm_lib.method.fitting import fit
from ulcbm_lib.method.located.maps import GRID
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.maps import bumps
from ulcbm_lib.method.located.maps import inside
import math
import torch
import torch.nn.functional as F


def alterations(image: int, common: Tensor, lot: int) -> list[tuple[int, list[float], Any]]:
    """`common` holds the image's boxes and scores for the common nouns."""
    draw = torch.rand(9, generator=torch.Generator().manual_seed(lot))
    things = common[common[:, 4].topk(6).indices][(6 * draw[:2]).long()]
    centres, size = (things[:, :2] + things[:, 2:4]) / 2, things[0, 2:4] - things[0, :2]
    half = (size * (0.6 + 0.4 * draw[2:4])).clamp(0.08, 0.3)
    cover = torch.cat([centres[0] - half, centres[0] + half]).clamp(0, 1)
    side = 0.3 + 0.3 * draw[4]
    corner = (centres[1] - side / 2).clamp(min=0).minimum(1 - side)
    boxes = (torch.stack([cover, torch.cat([corner, corner + side])]).double() * 50).round() / 50
    return [
        (image, boxes[0].tolist(), (256 * draw[5:8]).long().tolist()),
        (image, boxes[1].tolist(), None),
    ]


class Lessons(NamedTuple):
    boxes: Tensor  # [pictures, parts, 4]
    states: Tensor  # [pictures, parts]
    covers: Tensor  # [pictures, 4]


def states_of(scores: Tensor, usual: Tensor, level: Tensor) -> Tensor:
    """`usual` and `level` are those of each image's class."""
    has = usual >= level
    absent = torch.where(has, scores < usual - 2.2, scores < level)
    return torch.where(has & (scores > usual - 1.2), 1, absent.long() - 1)


def with_altered(boxes: Tensor, states: Tensor, changes: Sequence[Any]) -> Lessons:
    """The teaching images, and then the two copies of each."""
    window = torch.tensor([box for _, box, _ in changes])
    crops = torch.tensor([colour is None for _, _, colour in changes])[:, None]
    before, was = boxes.repeat_interleave(2, dim=0), states.repeat_interleave(2, dim=0)
    pairs = zip(before, inside(window) == crops, strict=True)
    left = torch.stack([bumps(own) @ kept.float() for own, kept in pairs])
    corner, size = window[:, None, :2], window[:, None, 2:] - window[:, None, :2]
    moved = ((before - corner.repeat(1, 1, 2)) / size.repeat(1, 1, 2)).where(
        crops[..., None], before
    )
    now = torch.where(was == 1, torch.where(left > 0.6, 1, (left < 0.35).long() - 1), was)
    covers = F.pad(window * ~crops, (0, 0, len(boxes), 0))
    return Lessons(torch.cat([boxes, moved]), torch.cat([states, now]), covers)


def map_loss(logits: Tensor, lessons: Lessons) -> Tensor:
    target = F.normalize(bumps(lessons.boxes) * ~inside(lessons.covers)[:, None], p=1, dim=2)
    states = lessons.states[..., None]
    target = torch.cat([target * (states == 1), states == 0], dim=2)
    divergence = F.kl_div(F.pad(logits, (0, 1)).log_softmax(dim=2), target, reduction="none")
    return divergence.sum(dim=2).log1p().mean()


def train_maps(features: Tensor, lessons: Lessons, generator: torch.Generator) -> Maps:
    scaler = Scaler.of(features[:: 1 + len(features) // 32].flatten(0, 1).float())
    d, parts = features.shape[2], lessons.states.shape[1]
    first = torch.randn(64, d, generator=generator) / (3 * d) ** 0.5
    weights = [first, torch.zeros(64), torch.zeros(parts, 64)]
    bias = torch.full((parts,), -math.log(GRID**2))  # so that a part starts as half seen
    groups = [{"params": weights, "weight_decay": 1}, {"params": [bias], "weight_decay": 0}]
    for tensor in *weights, bias:
        tensor.requires_grad_()

    def maps() -> Maps:
        scaled = first / scaler.spread
        return Maps(Linear(scaled, weights[1] - scaled @ scaler.mean), Linear(weights[2], bias))

    def loss(batch: Tensor) -> Tensor:
        return map_loss(maps()(features[batch]), Lessons(*(own[batch] for own in lessons)))

    steps = max(200, len(features) // 3)
    batches = torch.randint(len(features), (steps, 16), generator=generator)
    fit(torch.optim.AdamW(groups, 0.005, fused=True), loss, list(batches))
    return Maps(maps().hidden.to("cpu"), maps().out.to("cpu"))
