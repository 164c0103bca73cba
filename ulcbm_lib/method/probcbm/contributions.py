"""Exported from notebooks/appendix/prob_ulcbm.ipynb. Edit the cells there."""

import torch
from torch import Tensor

from ulcbm_lib.method.probcbm.model import ProbCBM, with_anchors


def contributions(model: ProbCBM, code: Tensor, known: Tensor | None = None) -> Tensor:
    """[images, concepts]"""
    z = model.sample(code)
    if known is not None:
        z = with_anchors(z, model.anchors(), known[:, None])
    head = model.classifier
    h = head.project(z.flatten(2))
    weight = head.project.weight.unflatten(1, z.shape[2:])
    best, predicted = head.log_probabilities(h).max(dim=1)
    falls = []
    for image, moves in enumerate(model.anchors().mean(dim=0) - z):
        neutral = h[image] + torch.einsum("ycd,scd->csy", weight, moves)
        falls.append(best[image] - head.log_probabilities(neutral)[:, predicted[image]])
    return torch.stack(falls)
