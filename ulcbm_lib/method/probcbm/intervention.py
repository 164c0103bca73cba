"""Section 5.2.4: in which order a person corrects the groups of concepts.

`groups` [C] numbers each concept's group from 0. A `turn` [N, C] says when its group is corrected.
"""

import torch
from torch import Tensor


def by_uncertainty(uncertainty: Tensor, groups: Tensor) -> Tensor:
    """For each image, the group whose most uncertain concept is the most uncertain comes first."""
    largest = torch.stack([uncertainty[:, groups == g].amax(dim=1) for g in groups.unique()], dim=1)
    return largest.argsort(dim=1, descending=True, stable=True).argsort(dim=1)[:, groups]


def at_random(images: int, groups: Tensor, generator: torch.Generator) -> Tensor:
    """One random order, the same for all images."""
    return torch.randperm(len(groups.unique()), generator=generator)[groups].expand(images, -1)


def corrections(turn: Tensor, count: int, labels: Tensor) -> Tensor:
    """What is known [N, C] after `count` groups: the true label, or -1."""
    return torch.where(turn < count, labels.long(), -1)
