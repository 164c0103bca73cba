"""Exported from notebooks/located/evaluation.ipynb. Edit the cells there."""

import torch
from torch import Tensor


def wins_and_pairs(scores: Tensor, known: Tensor) -> Tensor:
    """[2, concepts]: of the pairs of one image with it and one without, those ranked rightly."""
    absent = scores.where(known == 0, torch.inf).T.sort().values.contiguous()
    below = sum(
        torch.searchsorted(absent, scores.T.contiguous(), right=tie) for tie in (False, True)
    )
    pairs = (known == 1).sum(dim=0) * (known == 0).sum(dim=0)
    return torch.stack([(below * (known.T == 1)).sum(dim=1) / 2, pairs]).double()
