"""Exported from notebooks/appendix/audit.ipynb. Edit the cells there."""

from numpy.typing import ArrayLike
from torch import Tensor
from ulcbm_lib.arrays import as_labels
from ulcbm_lib.arrays import as_tensor
from ulcbm_lib.method.calibration import Calibration
from ulcbm_lib.method.calibration import ROUNDING
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.method.metrics import concept_auc
from ulcbm_lib.method.splits import random_split
import torch


def presence_auc(scores: Tensor, known: Tensor, members: Tensor) -> float:
    pairs = ((members == concept) & (known >= 0) for concept in members.unique())
    each = [concept_auc(scores[own, None], known[own, None] == 1) for own in pairs]
    return float(torch.tensor(each).nanmean())


def false_presence(labels: ArrayLike, known: ArrayLike) -> Tensor:
    return (as_labels(labels) * shares_of_absent(known)).sum(dim=1)


def shares_of_absent(known: ArrayLike) -> Tensor:
    absent = (as_labels(known, (-1, 0, 1)) == 0).double()
    return absent / absent.sum(dim=1, keepdim=True).clamp(min=1)


def calibrate_presence(scores: ArrayLike, known: ArrayLike, alpha: float) -> Calibration:
    shares = shares_of_absent(known)
    ranked, order = as_tensor(scores, torch.double)[shares > 0].sort(descending=True)
    n, total = len(shares), shares[shares > 0][order].cumsum(dim=0)
    over = ranked[total + 1 > (alpha + ROUNDING) * (n + 1)].float()
    threshold = float(over[0].nextafter(torch.tensor(torch.inf))) if len(over) else 0.0
    name = "false_presence"
    return Calibration({name: threshold}, {name: 1 / (n + 1)}, too_few_checked(n, alpha))


def too_few_checked(images: int, alpha: float) -> str | None:
    problem = (
        f"alpha.false_presence={alpha} needs at least {images_needed(alpha)} checked images, and "
        f"there are {images}; more rows of one image do not count. Check more, or raise the level."
    )
    return problem if images < images_needed(alpha) else None


def label_quality(labels: Tensor, known: Tensor) -> dict[str, float]:
    return {
        "precision": float(known[labels & (known >= 0)].double().mean()),
        "recall": float(labels[known == 1].double().mean()),
        "false_presence": float(false_presence(labels, known).mean()),
    }


def held_out_risk(scores: Tensor, known: Tensor, alpha: float, generator: torch.Generator) -> float:
    n = len(scores)
    spare = max(0, min(n // 2, n - images_needed(alpha)))
    rest, unseen = random_split(torch.arange(n), spare / n, generator)
    threshold = calibrate_presence(scores[rest], known[rest], alpha).threshold
    return float(false_presence(scores[unseen] >= threshold, known[unseen]).mean())
