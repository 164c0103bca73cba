"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.tensors import precise


@dataclass(frozen=True)
class Trunk:
    blocks: Sequence[nn.Module]  # those that train
    width: int  # the channels of their output
    pretrained: bool
    bfloat16: bool = False
    stage_ends: Sequence[int] = ()  # after how many blocks MC dropout acts


@dataclass(frozen=True)
class Sizes:
    concepts: int
    classes: int
    concept_dim: int = 16  # Dc
    class_dim: int = 128  # Dy
    samples: int = 50  # Ns
    training_samples: int | None = None


def log_mean(log_p: Tensor) -> Tensor:
    return log_p.logsumexp(dim=1) - math.log(log_p.shape[1])


def entropy(p: Tensor) -> Tensor:
    return -torch.xlogy(p, p).sum(dim=-1)


def binary_entropy(p: Tensor) -> Tensor:
    return entropy(torch.stack([p, 1 - p], dim=-1))


def reveal(labels: Tensor, chance: float) -> Tensor:
    return torch.where(torch.rand(labels.shape, device=labels.device) < chance, labels.long(), -1)


class ConceptModel(nn.Module):
    encode: Callable[..., Tensor]  # inputs -> code
    concept_loss: Callable[..., Tensor]  # code, labels, classes -> a number
    concept_probabilities: Callable[..., Tensor]  # code -> [images, concepts]
    class_log_probabilities: Callable[..., Tensor]  # code, known -> [images, classes]
    shares: Tensor  # of the training images that have each concept; set when training starts
    length = 1  # of its first stage, as a multiple of the recipe's

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*trunk.blocks)
        self.sizes = sizes
        self.pretrained = trunk.pretrained
        self.reduced = partial(torch.autocast, dtype=torch.bfloat16, enabled=trunk.bfloat16)

    def trains(self, parameter: str, second: bool) -> bool:
        return parameter.startswith("classifier.") == second

    def learns_slowly(self, parameter: str) -> bool:
        return self.pretrained and parameter.startswith("trunk.")

    def class_loss(self, code: Tensor, labels: Tensor, classes: Tensor, p_replace: float) -> Tensor:
        return F.nll_loss(self.class_log_probabilities(code, reveal(labels, p_replace)), classes)

    def concept_uncertainty(self, code: Tensor) -> Tensor:
        return binary_entropy(precise(self.concept_probabilities(code)))

    def class_uncertainty(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        return entropy(precise(self.class_log_probabilities(code, known)).exp())
