"""A bound on false concept labels, by conformal risk control. It is the project's own addition.

Shapes: N images, P concepts in the largest pool. `known` [N, P] follows each image's pool, and
holds 1 where a concept is present, 0 where it is absent, and -1 where nobody has checked.
"""

import torch
from torch import Tensor

from ulcbm_lib.method.calibration import ROUNDING, Calibration, images_needed
from ulcbm_lib.method.metrics import concept_auc
from ulcbm_lib.method.splits import random_split

LOSS = "false_presence"


def false_presence(labels: Tensor, known: Tensor) -> Tensor:
    """Each image's loss [N]: the share of its absent concepts that get a label, or 0 with none."""
    return (labels * _weights(known)).sum(dim=1)


def calibrate_presence(scores: Tensor, known: Tensor, alpha: float) -> Calibration:
    """The lowest threshold at which the mean loss is at most alpha - (1 - alpha)/N.

    This loss grows with lambda, so that is the largest lambda that passes. A new image's expected
    loss is then at most alpha, if these N were drawn at random and it is checked in the same way.
    With too few images no threshold passes, and the result says so in `problem`.
    """
    n, absent = len(scores), known == 0
    ranked, order = scores[absent].sort(descending=True)
    too_many = ranked[
        _weights(known)[absent][order].cumsum(dim=0) + 1 > (alpha + ROUNDING) * (n + 1)
    ]
    # Just above the first score that breaks the budget, in the precision that scores are stored in.
    threshold = float(too_many[0].float().nextafter(torch.tensor(2.0))) if len(too_many) else 0.0
    return Calibration({LOSS: threshold}, {LOSS: 1 / (n + 1)}, too_few_checked(n, alpha))


def held_out_risk(scores: Tensor, known: Tensor, alpha: float, generator: torch.Generator) -> float:
    """Calibrate without a random part of the checked images, and measure the loss on that part.

    It is half of them, or as many as the level can spare. With none to spare the result is NaN.
    """
    n = len(scores)
    spare = max(0, min(n // 2, n - images_needed(alpha)))
    rest, unseen = random_split(torch.arange(n), spare / n, generator)
    threshold = calibrate_presence(scores[rest], known[rest], alpha).threshold
    return float(false_presence(scores[unseen] >= threshold, known[unseen]).mean())


def too_few_checked(images: int, alpha: float) -> str | None:
    if images >= images_needed(alpha):
        return None
    return (
        f"alpha.{LOSS}={alpha} needs at least {images_needed(alpha)} checked images, and there "
        f"are {images}; more rows of one image do not count. Check more images, or raise the level."
    )


def label_quality(labels: Tensor, known: Tensor) -> dict[str, float]:
    """Precision and recall over the checked pairs, or NaN with none, and the mean loss."""
    return {
        "precision": float(known[labels & (known >= 0)].double().mean()),
        "recall": float(labels[known == 1].double().mean()),
        LOSS: float(false_presence(labels, known).mean()),
    }


def presence_auc(scores: Tensor, known: Tensor, members: Tensor) -> float:
    """The mean AUC over concepts, each among the images in which it is checked.

    `members` [N, P] numbers the concepts. One that is always present or always absent is left out.
    """
    pairs = ((members == concept) & (known >= 0) for concept in members.unique())
    each = [concept_auc(scores[own, None], known[own, None] == 1) for own in pairs]
    return float(torch.tensor(each).nanmean())


def _weights(known: Tensor) -> Tensor:
    absent = (known == 0).double()
    return absent / absent.sum(dim=1, keepdim=True).clamp(min=1)
