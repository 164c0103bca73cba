"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ulcbm_lib.method.calibration import ROUNDING, Calibration, images_needed
from ulcbm_lib.tensors import as_labels, as_tensor


def false_presence(labels: ArrayLike, known: ArrayLike) -> Tensor:
    """For each image, the share of its absent concepts that `labels` asserts."""
    return (as_labels(labels) * shares_of_absent(known)).sum(dim=1)


def shares_of_absent(known: ArrayLike) -> Tensor:
    absent = (as_labels(known, (-1, 0, 1)) == 0).double()
    return absent / absent.sum(dim=1, keepdim=True).clamp(min=1)


def calibrate_presence(scores: ArrayLike, known: ArrayLike, alpha: float) -> Calibration:
    """The lowest threshold on `scores` whose expected false presence is at most `alpha`."""
    shares = shares_of_absent(known)
    ranked, order = as_tensor(scores, torch.double)[shares > 0].sort(descending=True)
    n = len(shares)
    total = shares[shares > 0][order].cumsum(dim=0)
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
