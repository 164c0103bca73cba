"""Exported from notebooks/03_calibration.ipynb. Edit the cells there."""

from torch import Tensor
import math
import numpy as np
import torch
import zlib


def stream(seed: int, trial: int, purpose: str) -> torch.Generator:
    state = np.random.SeedSequence([seed, trial, zlib.crc32(purpose.encode())]).generate_state(1)
    return torch.Generator().manual_seed(int(state[0]))


def random_split(images: Tensor, share: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Set a share of `images` apart. Returns the rest, then that share."""
    shuffled = images[torch.randperm(len(images), generator=generator)]
    apart = round(share * len(images))
    return shuffled[apart:].sort().values, shuffled[:apart].sort().values


def folds(images: Tensor, count: int, generator: torch.Generator) -> list[tuple[Tensor, Tensor]]:
    """The first `count` of five random folds: the images to fit on, and the fifth left out."""
    fifths = images[torch.randperm(len(images), generator=generator)].tensor_split(5)
    return [(images[~torch.isin(images, fifth)], fifth.sort().values) for fifth in fifths[:count]]


def enough_folds(
    images: Tensor, extra: int, count: int, generator: torch.Generator
) -> list[tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]]:
    count = min(count, math.ceil(1000 / ((len(images) + extra) / 5)))
    own = folds(images, count, generator)
    return list(zip(own, folds(torch.arange(extra), count, generator), strict=True))
