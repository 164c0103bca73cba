"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Iterable
from collections.abc import Sequence
from torch import Tensor
from torch import nn
from typing import NamedTuple
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.cells import pixels_of
from ulcbm_lib.method.located.classes import ClassLayer
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.maps import pooled
import numpy as np
import torch
import torch.nn.functional as F


SHADES = 16
LEAST_SHARE = 0.01  # that is added to a colour's share, before its logarithm


class PartFeatures(NamedTuple):
    seen: Tensor  # [images, maps]
    features: Tensor  # [images, maps, d]
    colours: Tensor  # [images, maps, colours]


def part_features(logits: Tensor, patches: Tensor, palette: Tensor, config: Config) -> PartFeatures:
    shades = (pixels_of(patches) * (SHADES - 1)).round() @ torch.tensor([SHADES**2, SHADES, 1.0])
    return PartFeatures(
        pooled(logits, config.top_cells).sigmoid(),
        logits.softmax(dim=2) @ cells_of(patches).float(),
        (config.focus * logits).softmax(dim=2) @ palette[shades.long()].mean(dim=2),
    )


def by_part(features: Tensor, groups: Sequence[list[int]], weight: Tensor) -> Tensor:
    """[images, concepts]: each concept's weights times its part's features. A part has a group."""
    products = [features[:, part] @ weight[group].T for part, group in enumerate(groups)]
    order = np.argsort([concept for group in groups for concept in group]).tolist()
    return torch.cat(products, dim=1)[:, order] if order else features[:, :0].sum(dim=2)


class NamedConcepts(nn.Module):
    def __init__(
        self, maps: Maps, part: Tensor, reader: Maps, colours: Tensor, palette: Tensor
    ) -> None:
        super().__init__()
        self.maps, self.reader = maps, reader  # whose weights are 0 for a concept that needs none
        self.part, self.colours, self.palette = map(nn.Buffer, (part, colours, palette))
        self.groups = [(part == row).nonzero()[:, 0].tolist() for row in range(len(maps))]

    def shares(self, parts: PartFeatures) -> Tensor:
        """[images, concepts]: of the rarer of each concept's two colours."""
        return parts.colours[:, self.part[:, None], self.colours].amin(dim=2)

    def read(self, parts: PartFeatures, reader: Maps, config: Config) -> Tensor:
        colour = config.colour_weight * (self.shares(parts) + LEAST_SHARE).log()
        return by_part(parts.features, self.groups, reader.weight) + reader.bias + colour

    def forward(self, patches: Tensor, config: Config) -> tuple[Tensor, Tensor, Tensor]:
        """Each concept's probability p and belief q, and the logits of its part's map."""
        logits = self.maps(cells_of(patches))
        parts = part_features(logits, patches, self.palette, config)
        seen, reads = parts.seen[:, self.part], (self.reader.weight != 0).any(dim=1)
        probability = seen * self.read(parts, self.reader, config).sigmoid().where(reads, 1)
        return probability, probability + reads * (1 - seen) / 2, logits[:, self.part]

    def __getitem__(self, rows: Tensor) -> "NamedConcepts":
        used, part = self.part[rows].unique(return_inverse=True)
        chosen = self.maps[used], part, self.reader[rows], self.colours[rows]
        return NamedConcepts(*chosen, self.palette)


class ConceptOutput(NamedTuple):
    probability: Tensor  # [images, concepts]
    uncertainty: Tensor
    logits: Tensor  # [images, concepts, cells]


class ConceptLayer(nn.Module):
    def __init__(
        self, named: NamedConcepts, found: Maps, config: Config,
        calibrated: NamedConcepts | None = None, threshold: Tensor | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.named, self.found, self.config, self.calibrated = named, found, config, calibrated
        self.threshold = nn.Buffer(torch.zeros(len(named.part)) if threshold is None else threshold)

    def forward(self, patches: Tensor) -> ConceptOutput:
        probability, belief, logits = self.named(patches, self.config)
        if self.calibrated:  # whose threshold becomes one half
            allowed = self.calibrated(patches, self.config)[0] / (2 * self.threshold)
            probability = probability.minimum(allowed.where(self.threshold > 0, 1))
        places = self.found(cells_of(patches))
        found = pooled(places, self.config.top_cells).sigmoid()
        belief = torch.cat([belief, found], dim=1).clamp(1e-6, 1 - 1e-6)
        entropy = -belief * belief.log2() - (1 - belief) * (1 - belief).log2()
        return ConceptOutput(
            torch.cat([probability, found], 1), entropy, torch.cat([logits, places], 1)
        )


class Located(nn.Module):
    def __init__(self, concepts: ConceptLayer, classes: ClassLayer) -> None:
        super().__init__()
        self.concepts, self.classes = concepts, classes

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities of the classes, and those of the concepts."""
        probability = self.concepts(patches).probability
        return self.classes(probability).softmax(dim=1), probability

    def class_uncertainty(self, uncertainty: Tensor) -> Tensor:
        """The mean of the concepts' uncertainties, each by its weight in the class layer."""
        return uncertainty @ F.normalize(self.classes.weight.norm(dim=0), p=1, dim=0)


def probabilities(concepts: ConceptLayer, batches: Iterable[Tensor]) -> Tensor:
    """[images, concepts]"""
    return torch.cat([concepts(patches).probability for patches in batches])
