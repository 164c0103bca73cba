"""Sets of classes that hold the true one with a chosen probability, by split conformal prediction.

This is the project's own addition. Shapes: N images, L classes.
"""

import math

import torch
from torch import Tensor

from ulcbm_lib.method.splits import random_split


def _standing(probabilities: Tensor) -> Tensor:
    """The probabilities [N, L], with the predicted class's raised to 1."""
    return probabilities.double().scatter(1, probabilities.argmax(dim=1, keepdim=True), 1)


def class_threshold(probabilities: Tensor, classes: Tensor, coverage: float) -> float:
    """The highest threshold whose sets hold the true class for ceil((N + 1) coverage) images.

    The model must not have seen these images. With too few of them it is 0, and sets hold every
    class. The predicted class counts as covered here, so adding it later does not overcover.
    """
    ranked = _standing(probabilities).gather(1, classes[:, None])[:, 0].sort(descending=True).values
    needed = math.ceil((len(ranked) + 1) * coverage - 1e-9)
    return float(ranked[needed - 1]) if needed <= len(ranked) else 0.0


def class_sets(probabilities: Tensor, threshold: float) -> Tensor:
    """[N, L]: the predicted class, and every other with a probability of `threshold` or more."""
    return _standing(probabilities) >= threshold


def score_class_sets(
    probabilities: Tensor, classes: Tensor, coverage: float, generator: torch.Generator
) -> dict[str, float]:
    """Calibrate on a random half of the images, and measure the sets on the other half."""
    scored, calibration = random_split(torch.arange(len(classes)), 0.5, generator)
    threshold = class_threshold(probabilities[calibration], classes[calibration], coverage)
    sets = class_sets(probabilities[scored], threshold).double()
    return {
        "target": coverage,
        "coverage": float(sets.gather(1, classes[scored, None]).mean()),
        "set_size": float(sets.sum(dim=1).mean()),
        "accuracy": float((probabilities.argmax(dim=1) == classes)[scored].double().mean()),
    }
