"""What ProbCBM and its baselines have in common.

Shapes: B images, S samples, C concepts, L classes. A model's `code` is all that its concept
predictor says about an image. `known` [B, C] holds corrections: 1 present, 0 absent, -1 none.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import nll_loss


@dataclass(frozen=True)
class Trunk:
    """The blocks that train. Their output is a feature map [B, width, height, breadth]."""

    blocks: Sequence[nn.Module]
    width: int
    pretrained: bool
    bfloat16: bool = False


@dataclass(frozen=True)
class Sizes:
    concepts: int
    classes: int
    concept_dim: int = 16  # Dc
    class_dim: int = 128  # Dy
    samples: int = 50  # Ns


class ConceptModel(nn.Module, ABC):
    """`classifier` is what the second stage trains. All else is the concept predictor."""

    classifier: nn.Module

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*trunk.blocks)
        self.pretrained, self.reduced, self.sizes = trunk.pretrained, trunk.bfloat16, sizes

    @abstractmethod
    def encode(self, inputs: Tensor) -> Tensor:
        """The code of each image."""

    @abstractmethod
    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        """What the first stage minimises."""

    @abstractmethod
    def concept_probabilities(self, code: Tensor) -> Tensor:
        """[B, C]"""

    @abstractmethod
    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        """[B, L]"""

    def learns_slowly(self, parameter: str) -> bool:
        return self.pretrained and parameter.startswith("trunk.")

    def encode_to_predict(self, inputs: Tensor) -> Tensor:
        return self.encode(inputs)

    def class_loss(self, code: Tensor, labels: Tensor, classes: Tensor, p_replace: float) -> Tensor:
        """What the second stage minimises."""
        return nll_loss(self.class_log_probabilities(code, reveal(labels, p_replace)), classes)

    def concept_uncertainty(self, code: Tensor) -> Tensor:
        """[B, C]. A model with no measure of its own gives the entropy."""
        p = precise(self.concept_probabilities(code))
        return entropy(torch.stack([p, 1 - p], dim=-1))

    def class_uncertainty(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        """[B]"""
        return entropy(precise(self.class_log_probabilities(code, known)).exp())

    def reduced_precision(self, inputs: Tensor) -> torch.autocast:
        return torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.reduced)


def precise(values: Tensor) -> Tensor:
    """In double precision. Apple's GPUs have none, so from those it moves to the CPU."""
    return (values if values.is_cuda else values.cpu()).double()


def reveal(labels: Tensor, chance: float) -> Tensor:
    """Corrections that give each true label away with this chance, one coin for each."""
    return torch.where(torch.rand(labels.shape, device=labels.device) < chance, labels.long(), -1)


def log_mean(log_p: Tensor) -> Tensor:
    """The logarithm of the mean probability over samples [B, S, ...]."""
    return log_p.logsumexp(dim=1) - torch.tensor(log_p.shape[1]).log()


def entropy(p: Tensor) -> Tensor:
    return -torch.xlogy(p, p).sum(dim=-1)
