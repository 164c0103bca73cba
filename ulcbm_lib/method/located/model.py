"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.method.located.cells import cells_of, pixels_of
from ulcbm_lib.method.located.classes import ClassLayer
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.maps import Maps, Weights, pooled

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
    if not order:
        return features.new_zeros(len(features), 0)
    return torch.cat(products, dim=1)[:, order]


class NamedConcepts(nn.Module):
    def __init__(
        self, maps: Maps, part: Tensor, reader: Weights, colours: Tensor, palette: Tensor
    ) -> None:
        super().__init__()
        self.maps = maps
        self.reader = reader
        self.part = nn.Buffer(part)  # [concepts]
        self.colours = nn.Buffer(colours)  # [concepts, 2]: columns of the palette
        self.palette = nn.Buffer(palette)
        self.groups = [(part == row).nonzero()[:, 0].tolist() for row in range(len(maps))]

    def shares(self, parts: PartFeatures) -> Tensor:
        """[images, concepts]: of the rarer of each concept's two colours."""
        return parts.colours[:, self.part[:, None], self.colours].amin(dim=2)

    def read(self, parts: PartFeatures, weight: Tensor, bias: Tensor, config: Config) -> Tensor:
        colour = config.colour_weight * (self.shares(parts) + LEAST_SHARE).log()
        return by_part(parts.features, self.groups, weight) + bias + colour

    def both(self, seen: Tensor, read: Tensor) -> Tensor:
        return seen.minimum(read)

    def __getitem__(self, rows: Tensor) -> "NamedConcepts":
        used, part = self.part[rows].unique(return_inverse=True)
        reader = self.reader[rows]
        return NamedConcepts(self.maps[used], part, reader, self.colours[rows], self.palette)


def read_named(
    named: NamedConcepts, patches: Tensor, config: Config
) -> tuple[Tensor, Tensor, Tensor]:
    """Each concept's probability p and belief q, and the logits of its part's map."""
    logits = named.maps(cells_of(patches))
    parts = part_features(logits, patches, named.palette, config)
    seen = parts.seen[:, named.part]
    has_reader = (named.reader.weight != 0).any(dim=1)
    read = named.read(parts, named.reader.weight, named.reader.bias, config).sigmoid()
    probability = named.both(seen, read.where(has_reader, 1))
    return probability, probability + has_reader * (1 - seen) / 2, logits[:, named.part]


class ConceptOutput(NamedTuple):
    probability: Tensor  # [images, concepts]
    uncertainty: Tensor
    logits: Tensor  # [images, concepts, cells]


def entropy_in_bits(belief: Tensor) -> Tensor:
    belief = belief.clamp(1e-6, 1 - 1e-6)
    return -belief * belief.log2() - (1 - belief) * (1 - belief).log2()


class ConceptLayer(nn.Module):
    def __init__(
        self,
        named: NamedConcepts,
        found: Maps,
        config: Config,
        calibrated: NamedConcepts | None = None,
        threshold: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.named = named
        self.found = found
        self.config = config
        self.calibrated = calibrated
        self.threshold = nn.Buffer(torch.zeros(len(named.part)) if threshold is None else threshold)

    def forward(self, patches: Tensor) -> ConceptOutput:
        probability, belief, logits = read_named(self.named, patches, self.config)
        if self.calibrated:  # whose threshold becomes one half
            allowed = read_named(self.calibrated, patches, self.config)[0] / (2 * self.threshold)
            probability = probability.minimum(allowed.where(self.threshold > 0, 1))
        found_logits = self.found(cells_of(patches))
        found = pooled(found_logits, self.config.top_cells).sigmoid()
        return ConceptOutput(
            torch.cat([probability, found], dim=1),
            entropy_in_bits(torch.cat([belief, found], dim=1)),
            torch.cat([logits, found_logits], dim=1),
        )


class Located(nn.Module):
    def __init__(self, concepts: ConceptLayer, classes: ClassLayer) -> None:
        super().__init__()
        self.concepts = concepts
        self.classes = classes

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
