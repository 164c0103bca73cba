"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor, nn

from ulcbm_lib.method.located.cells import CENTRES, GRID
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.tensors import product


class Weights(nn.Module):
    """A row of weights and a bias for each of several concepts. Indexing takes some of them."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight = nn.Buffer(weight.detach())  # [concepts, d]
        self.bias = nn.Buffer(bias.detach())

    def __len__(self) -> int:
        return len(self.bias)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.weight[rows], self.bias[rows])


class Maps(Weights):
    def forward(self, cells: Tensor) -> Tensor:
        """[images, cells, d] -> logits [images, maps, cells]"""
        return product(cells.float(), self.weight, self.bias).transpose(1, 2)


def pooled(logits: Tensor, top_cells: int) -> Tensor:
    """[images, maps]"""
    return logits.topk(top_cells, dim=2).values.mean(dim=2)


def concatenate(maps: Sequence[Maps]) -> Maps:
    return Maps(torch.cat([one.weight for one in maps]), torch.cat([one.bias for one in maps]))


HOTTEST, LARGEST_BOX = 0.1, 0.5  # shares of the image: the cells in boxes, and one box


def boxes_of(logits: Tensor, config: Config) -> list[list[float]]:
    """One map's logits [cells] -> left, top, right and bottom, as shares of the image."""
    heat = logits.softmax(dim=0)
    smooth = ndimage.uniform_filter(heat.view(GRID, GRID).numpy(), 3, mode="constant")
    regions, count = ndimage.label(
        smooth >= max(config.box_heat * smooth.max(), np.quantile(smooth, 1 - HOTTEST))
    )
    heats = heat * (torch.tensor(regions).flatten() == torch.arange(1, count + 1)[:, None])
    weights = F.normalize(heats[heats.amax(dim=1).argsort(descending=True)], p=1, dim=1)
    centres = weights @ CENTRES
    halves = 2 * (weights @ CENTRES**2 - centres**2).clamp(min=1 / (2 * GRID) ** 2).sqrt()
    boxes = torch.cat([centres - halves, centres + halves], dim=1).clamp(0, 1)
    return boxes[(boxes[:, 2:] - boxes[:, :2]).prod(dim=1) <= LARGEST_BOX].tolist()
