"""Exported from notebooks/03_calibration.ipynb. Edit the cells there."""

import zlib

import numpy as np
import torch
from torch import Tensor


def stream(seed: int, trial: int, purpose: str) -> torch.Generator:
    state = np.random.SeedSequence([seed, trial, zlib.crc32(purpose.encode())]).generate_state(1)
    return torch.Generator().manual_seed(int(state[0]))


def random_split(images: Tensor, share: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Set a share of `images` apart. Returns the rest, then that share."""
    shuffled = images[torch.randperm(len(images), generator=generator)]
    apart = round(share * len(images))
    return shuffled[apart:].sort().values, shuffled[:apart].sort().values


def draw_splits(images: int, share: float, seed: int, trials: int) -> tuple[Tensor, Tensor]:
    """Each trial's training images [trials, n], and its calibration images."""
    generators = (stream(seed, trial, "calibration") for trial in range(trials))
    splits = [random_split(torch.arange(images), share, generator) for generator in generators]
    return torch.stack([rest for rest, _ in splits]), torch.stack([apart for _, apart in splits])
