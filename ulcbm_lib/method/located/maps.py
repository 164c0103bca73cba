"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from dataclasses import dataclass
from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.located.colours import PIXELS
from ulcbm_lib.method.located.colours import swatch_shares
import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Maps:
    hidden: Linear
    out: Linear

    def __call__(self, features: Tensor) -> Tensor:
        """[images, cells, d] -> logits [images, parts, cells]"""
        return self.out(F.gelu(self.hidden(features))).transpose(1, 2)


GRID = 20
CENTRES = (torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).flip(1) + 0.5) / GRID


def bumps(boxes: Tensor) -> Tensor:
    """[..., 4] -> [..., cells]: a Gaussian over each box, which sums to 1."""
    low, high = boxes[..., None, :2], boxes[..., None, 2:4]
    spread = ((high - low) / 4).clamp(min=0.02)
    return (-(((CENTRES - (low + high) / 2) / spread) ** 2).sum(dim=-1) / 2).softmax(dim=-1)


def inside(boxes: Tensor) -> Tensor:
    """[..., 4] -> [..., cells]"""
    return ((boxes[..., None, :2] < CENTRES) & (boxes[..., None, 2:4] > CENTRES)).all(dim=-1)


class View(NamedTuple):
    seen: Tensor  # [images, parts + 1]
    features: Tensor  # [images, parts + 1, d + swatches]


def view_of(maps: Maps, patches: Tensor) -> tuple[View, Tensor]:
    """The view, and the maps [images, parts + 1, cells]."""
    features = patches[:, 1:, :-PIXELS].float()
    logits = F.pad(maps(features), (0, 0, 0, 1))
    seen = F.pad((1.5 * logits[:, :-1].logsumexp(dim=2) + 1.2).sigmoid(), (0, 1), value=1)
    heat, pooled = logits.softmax(dim=2), logits.softmax(dim=2) @ features
    pooled[:, -1] = (pooled[:, -1] + patches[:, 0, :-PIXELS]) / 2
    colours = (2 * logits).softmax(dim=2) @ torch.stack([swatch_shares(p[1:]) for p in patches])
    return View(seen, torch.cat([pooled, colours.sqrt()], dim=2)), heat


def boxes_of(heat: Tensor) -> Tensor:
    """[images, k, cells] -> [images, k, 4]"""
    smooth = F.avg_pool2d(heat.unflatten(2, (GRID, GRID)), 3, stride=1, padding=1)
    peak = smooth.amax(dim=(2, 3), keepdim=True)
    region, warm = (smooth == peak).float(), smooth > 0.15 * peak
    for _ in range(GRID // 2):
        region = F.max_pool2d(region, 3, stride=1, padding=1) * warm
    weights = F.normalize(heat * region.flatten(2), p=1, dim=2)
    centre = weights @ CENTRES
    half = 2 * (weights @ CENTRES**2 - centre**2).clamp(min=(0.35 / GRID) ** 2).sqrt()
    return torch.cat([centre - half, centre + half], dim=2).clamp(0, 1)
