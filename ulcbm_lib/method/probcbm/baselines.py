"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

import copy
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk, log_mean
from ulcbm_lib.method.probcbm.model import ProbCBM, concept_logits, cross_entropy
from ulcbm_lib.tensors import dropout, precise


class DeterministicProbCBM(ProbCBM):
    name = "probcbm-deterministic"
    concept_uncertainty = ConceptModel.concept_uncertainty
    class_uncertainty = ConceptModel.class_uncertainty

    def sample(self, code: Tensor, fresh: bool = False) -> Tensor:
        return code[:, None, :, 0]

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        return cross_entropy(concept_logits(self.sample(code), self.anchors(), self.a), labels)


def without_sampling(model: ProbCBM) -> ProbCBM:
    twin = copy.deepcopy(model)
    twin.noise = nn.Buffer(torch.zeros_like(model.noise[:1]))
    return twin


def pool(features: Tensor, pretrained: bool) -> Tensor:
    return features.mean(dim=(2, 3)) if pretrained else features.amax(dim=(2, 3))


def corrected(p: Tensor, known: Tensor | None) -> Tensor:
    return p if known is None else torch.where(known < 0, p, known)


FIRST_FACTOR = 25.0


class ScaledLinear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.factor = nn.Parameter(torch.tensor(FIRST_FACTOR))

    def forward(self, probabilities: Tensor) -> Tensor:
        return super().forward(self.factor * probabilities)


class CBM(ConceptModel):
    name = "cbm"
    shared = 0  # how many layers of the trunk are the same in every pass

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        self.head = nn.Linear(trunk.width, sizes.concepts)
        self.classifier = ScaledLinear(sizes.concepts, sizes.classes)

    def encode(self, inputs: Tensor, passes: int = 1) -> Tensor:
        with self.reduced(inputs.device.type):
            features = self.trunk[: self.shared](inputs)
            rest = self.trunk[self.shared :]
            pooled = [pool(rest(features), self.pretrained) for _ in range(passes)]
        return self.head(torch.stack(pooled, dim=1).float())  # [images, passes, concepts]

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(code[:, 0], labels.float())

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return precise(code).sigmoid().mean(dim=1)

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        p = corrected(code.sigmoid(), None if known is None else known[:, None])
        return log_mean(self.classifier(p).log_softmax(dim=-1))


class AlwaysDropout(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return dropout(inputs, 0.2)


class DropoutCBM(CBM):
    name = "cbm-mc-dropout"

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        blocks = list(trunk.blocks)
        for end in sorted(trunk.stage_ends, reverse=True):
            blocks.insert(end, AlwaysDropout())
        super().__init__(replace(trunk, blocks=blocks), sizes)
        self.shared = min(trunk.stage_ends, default=0)

    def encode_to_predict(self, inputs: Tensor) -> Tensor:
        return self.encode(inputs, self.sizes.samples)


class ConceptVectors(ConceptModel):
    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        self.vectors = nn.Linear(trunk.width, sizes.concepts * 2 * 16)
        self.scorer = nn.Linear(2 * 16, 1)
        self.decide = nn.Linear(sizes.concepts * 16, sizes.classes)

    def trains(self, parameter: str, second: bool) -> bool:
        return parameter.startswith("decide.") or not second

    def learns_slowly(self, parameter: str) -> bool:
        return self.pretrained

    def encode(self, inputs: Tensor) -> Tensor:
        with self.reduced(inputs.device.type):
            pooled = pool(self.trunk(inputs), self.pretrained)
        return F.leaky_relu(self.vectors(pooled.float())).view(len(inputs), -1, 2, 16)

    def logits(self, code: Tensor) -> Tensor:
        return self.scorer(code.flatten(2))[..., 0]


CONCEPT_WEIGHT, REVEALED = 5, 0.25


class CEM(ConceptVectors):
    name = "cem"
    length = 2

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return precise(self.logits(code)).sigmoid()

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        p = corrected(self.logits(code).sigmoid(), known)[..., None]
        mixtures = p * code[:, :, 0] + (1 - p) * code[:, :, 1]
        return self.decide(mixtures.flatten(1)).log_softmax(dim=-1)

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        weights = (1 / self.shares - 1).where((self.shares > 0) & (self.shares < 1), 1)
        concepts = F.binary_cross_entropy_with_logits(self.logits(code), labels.float(), weights)
        return CONCEPT_WEIGHT * concepts + self.class_loss(code, labels, classes, REVEALED)

    def class_loss(self, code: Tensor, labels: Tensor, classes: Tensor, p_replace: float) -> Tensor:
        return super().class_loss(code, labels, classes, REVEALED)


MODELS: list[Any] = [ProbCBM, DeterministicProbCBM, CBM, DropoutCBM, CEM]
