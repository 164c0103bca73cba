"""Exported from notebooks/07_intervention.ipynb. Edit the cells there."""

import torch
from torch import Tensor

from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.method.probcbm.model import ProbCBM, class_covariance, volume
from ulcbm_lib.tensors import in_batches


def by_uncertainty(uncertainty: Tensor, groups: Tensor) -> Tensor:
    """Each concept's turn [images, concepts], from 0."""
    largest = torch.stack([uncertainty[:, groups == g].amax(dim=1) for g in groups.unique()], dim=1)
    return largest.argsort(dim=1, descending=True, stable=True).argsort(dim=1)[:, groups]


def at_random(images: int, groups: Tensor, generator: torch.Generator) -> Tensor:
    return torch.randperm(len(groups.unique()), generator=generator)[groups].expand(images, -1)


def corrections(turn: Tensor, count: int, labels: Tensor) -> Tensor:
    return torch.where(turn < count, labels.long(), -1)


def intervene(model: ConceptModel, code: Tensor, known: Tensor) -> Tensor:
    """The class probabilities, given what is known."""
    return in_batches(model, model.class_log_probabilities, code, known).exp()


def variance_left(model: ProbCBM, groups: Tensor, code: Tensor, turn: Tensor) -> Tensor:
    """The class uncertainty [images, steps] before each step, and after the last."""
    weight = model.classifier.project.weight.unflatten(1, (len(groups), -1))
    members = [(groups == group).nonzero()[:, 0] for group in groups.unique()]
    terms = torch.stack([class_covariance(code[:, m], weight[:, m].flatten(1)) for m in members])
    order = turn[:, [int(m[0]) for m in members]].argsort(dim=1, descending=True).cpu()
    left = [volume(covariance := torch.zeros_like(terms[0]))]
    for group in order.T:
        left.append(volume(covariance := covariance + terms[group, torch.arange(len(code))]))
    return torch.stack(left[::-1], dim=1)
