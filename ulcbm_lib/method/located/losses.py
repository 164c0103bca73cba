"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.method.fitting import fit
from ulcbm_lib.method.located.cells import CENTRES, GRID, Whitening
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.maps import Maps, pooled
from ulcbm_lib.tensors import product


class MapLabels(NamedTuple):
    present: Tensor  # [images, maps]: from 0 to 1, or NaN where it is not known
    boxes: Tensor = torch.zeros(0, 6)  # rows of an image, a map, left, top, right and bottom


def bumps(boxes: Tensor) -> Tensor:
    """[..., 4] -> [..., cells]: a Gaussian over each box, which sums to 1."""
    low = boxes[..., None, :2]
    high = boxes[..., None, 2:]
    spread = ((high - low) / 4).clamp(min=0.5 / GRID)
    return (-(((CENTRES - (low + high) / 2) / spread) ** 2).sum(dim=-1) / 2).softmax(dim=-1)


def box_loss(logits: Tensor, batch: Tensor, boxes: Tensor) -> Tensor:
    image, row = (batch[:, None] == boxes[:, 0]).nonzero().T
    log_heat = logits[image, boxes[row, 1].long()].log_softmax(dim=1)
    return F.kl_div(log_heat, bumps(boxes[row, 2:]), reduction="none").sum(dim=1).log1p().sum()


def presence_loss(scores: Tensor, present: Tensor, gain: Tensor) -> Tensor:
    """A yes weighs `gain` times as much as a no."""
    known = present.isfinite().float()
    return F.binary_cross_entropy_with_logits(
        scores, present.nan_to_num(), known, reduction="sum", pos_weight=gain
    )


BATCH, EPOCHS = 32, 10


def class_loss(scores: Tensor, present: Tensor) -> Tensor:
    """An image's own class should hold most of the softmax over all maps."""
    log_share = scores.log_softmax(dim=1).where(present == 1, -torch.inf).logsumexp(dim=1)
    return -log_share[(present == 1).any(dim=1)].sum()


def draw_batches(present: Tensor, steps: int) -> list[Tensor]:
    """Of the images with any label. Each step draws anew."""
    labelled = present.isfinite().any(dim=1).nonzero()[:, 0]
    steps = max(steps, EPOCHS * len(labelled) // BATCH)
    return list(labelled[torch.randint(len(labelled), (steps, BATCH))])


def locality_loss(logits: Tensor) -> Tensor:
    """Summed over the images, as the other losses are, and a mean over the maps."""
    levels = logits.mean(dim=2)
    return (levels - levels.mean(dim=0)).square().sum(dim=0).mean()


def pool_sizes(labels: MapLabels, steps: int, config: Config) -> Iterator[int]:
    """How many cells are pooled in each step."""
    first = config.top_cells if len(labels.boxes) else config.first_cells
    narrowing = np.geomspace(first, config.top_cells, steps // 2).round().astype(int)
    return chain(narrowing, repeat(config.top_cells))


def gain_of(present: Tensor, power: float) -> Tensor:
    """The weight of a yes in each map. At the `power` 1, yes and no weigh the same in all."""
    odds = (1 - present).nansum(dim=0) / present.nansum(dim=0).clamp(min=1)
    return odds.clamp(min=1) ** power


def train_maps(
    cells: Tensor, labels: MapLabels, white: Whitening, config: Config, of_classes: bool = False
) -> Maps:
    present = labels.present
    weight = nn.Parameter(torch.zeros(present.shape[1], cells.shape[2]))
    bias = nn.Parameter(torch.zeros(present.shape[1]))
    gain = gain_of(present, config.balance if of_classes else config.balance / 2)
    batches = draw_batches(present, config.steps)
    sizes = pool_sizes(labels, len(batches), config)

    def folded() -> tuple[Tensor, Tensor]:
        plain = weight @ white.matrix.T
        return plain, bias * cells.shape[2] ** 0.5 - plain @ white.mean

    def loss(batch: Tensor) -> Tensor:
        logits = product(cells[batch].float(), *folded()).transpose(1, 2)
        scores = pooled(logits, next(sizes))
        total = presence_loss(scores, present[batch], gain) + box_loss(logits, batch, labels.boxes)
        if of_classes:
            total = total + class_loss(scores, present[batch])
            total = total + config.locality * locality_loss(logits)
        return total

    decay = config.weight_decay * config.steps / len(batches)
    optimiser = torch.optim.AdamW(
        [weight, bias], config.learning_rate, weight_decay=decay, fused=True
    )
    fit(optimiser, loss, batches)
    return Maps(*folded())
