"""Exported from notebooks/appendix/class_sets.ipynb. Edit the cells there."""

import math

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ulcbm_lib.method.splits import random_split
from ulcbm_lib.tensors import as_tensor


def standing(probabilities: ArrayLike) -> Tensor:
    p = as_tensor(probabilities, torch.double)  # [images, classes]
    return p.scatter(1, p.argmax(dim=1, keepdim=True), 1)


def class_sets(probabilities: ArrayLike, threshold: float) -> Tensor:
    """[images, classes]: whether each class is in the image's set."""
    return standing(probabilities) >= threshold


def class_threshold(probabilities: ArrayLike, classes: ArrayLike, coverage: float) -> float:
    """The threshold at which a new image's set holds its class with the chance `coverage`."""
    of_truth = standing(probabilities).gather(1, as_tensor(classes, torch.long)[:, None])[:, 0]
    ranked = of_truth.sort(descending=True).values
    needed = math.ceil((len(ranked) + 1) * coverage - 1e-9)
    return float(ranked[needed - 1]) if needed <= len(ranked) else 0.0


def score_class_sets(
    probabilities: ArrayLike, classes: ArrayLike, coverage: float, generator: torch.Generator
) -> dict[str, float]:
    p = as_tensor(probabilities, torch.double)
    y = as_tensor(classes, torch.long)
    scored, calibration = random_split(torch.arange(len(y)), 0.5, generator)
    sets = class_sets(p[scored], class_threshold(p[calibration], y[calibration], coverage)).double()
    return {
        "target": coverage,
        "coverage": float(sets.gather(1, y[scored, None]).mean()),
        "set_size": float(sets.sum(dim=1).mean()),
        "accuracy": float((p.argmax(dim=1) == y)[scored].double().mean()),
    }
