"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

COLOUR_SCALE = 10  # at which colours vary about as much as the features
GRID, PIXELS = 20, 48
CENTRES = (torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).flip(1) + 0.5) / GRID


class Photos(Protocol):
    @property
    def sample_keys(self) -> Tensor: ...
    def patches(self, images: Tensor) -> Iterator[Tensor]: ...
    def altered(self, changes: Sequence[Any]) -> Iterator[Tensor]: ...
    def proposals(self, images: Tensor) -> Iterator[Tensor]: ...
    def texts(self, nouns: Sequence[str]) -> Tensor: ...


def pixels_of(patches: Tensor) -> Tensor:
    """[images, cells, 16, 3]"""
    return patches[:, 1:, -PIXELS:].float().unflatten(2, (-1, 3))


def cells_of(patches: Tensor) -> Tensor:
    """[images, cells, d]"""
    mean = pixels_of(patches).mean(dim=2)
    spread = (pixels_of(patches) - mean[:, :, None]).square().mean(dim=2).sqrt()
    colour = COLOUR_SCALE * torch.cat([mean, spread], dim=2)
    return torch.cat([patches[:, 1:, :-PIXELS], colour.to(patches)], dim=2)


class Whitening(NamedTuple):
    mean: Tensor
    matrix: Tensor  # which leaves the features with a mean variance of 1

    @classmethod
    def of(cls, cells: Tensor, power: float) -> "Whitening":
        sample = cells[:: 1 + len(cells) // 128].flatten(0, 1).float()
        variances, directions = torch.linalg.eigh(sample.T.cov())
        variances = variances.clamp(min=variances.mean() / 1000)
        gains = variances**-power / (variances ** (1 - 2 * power)).mean().sqrt()
        return cls(sample.mean(dim=0), directions * gains)
