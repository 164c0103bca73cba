"""CBM (Koh et al., 2020), CBM with Monte Carlo dropout, and CEM (Zarlenga et al., 2022)."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, leaky_relu, nll_loss

from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk, log_mean, precise, reveal

DROPPED = 51  # of 256 units, for the paper's rate of 0.2
CEM_DIMENSIONS, CEM_REVEAL, CEM_CONCEPT_WEIGHT = 16, 0.25, 5


def _corrected(p: Tensor, known: Tensor | None) -> Tensor:
    return p if known is None else torch.where(known < 0, p, known)


def _pool(features: Tensor, pretrained: bool) -> Tensor:
    """The mean, as in ResNet. A shallow trunk's units see a few strokes, and do better by max."""
    return features.mean(dim=(2, 3)) if pretrained else features.amax(dim=(2, 3))


class CBM(ConceptModel):
    """One linear layer to the concepts, and one from them. The code is logits [B, S, C]."""

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        self.head = nn.Linear(trunk.width, sizes.concepts)
        self.classifier = nn.Linear(sizes.concepts, sizes.classes)

    def encode(self, inputs: Tensor, passes: int = 1) -> Tensor:
        with self.reduced_precision(inputs):
            shared = self.trunk[0](inputs)
            pooled = [_pool(self.trunk[1:](shared), self.pretrained) for _ in range(passes)]
        return self.head.forward(torch.stack(pooled, dim=1).float())

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(code[:, 0], labels.float())

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return precise(code).sigmoid().mean(dim=1)

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        p = _corrected(code.sigmoid(), None if known is None else known[:, None])
        return log_mean(self.classifier(p).log_softmax(dim=-1))


class _AlwaysDropout(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        """One random byte a unit. On a CPU, torch's own mask costs more than a small trunk."""
        words = torch.empty(inputs.numel() // 8, dtype=torch.int64, device=inputs.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)
        kept = (draws >= DROPPED).view(inputs.movedim(1, -1).shape).movedim(-1, 1)
        return inputs * (kept.to(inputs.dtype) * (256 / (256 - DROPPED)))


class DropoutCBM(CBM):
    """Dropout after each block that trains, and at prediction too, where it takes S passes."""

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        blocks = [layer for block in trunk.blocks for layer in (block, _AlwaysDropout())]
        super().__init__(replace(trunk, blocks=blocks), sizes)

    def encode_to_predict(self, inputs: Tensor) -> Tensor:
        return self.encode(inputs, self.sizes.samples)


class CEM(ConceptModel):
    """The code is [B, C, 2, 16]: a vector for each concept's presence, and one for its absence.

    All of it trains in the first stage, so `classifier` is empty.
    """

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        self.vectors = nn.Linear(trunk.width, sizes.concepts * 2 * CEM_DIMENSIONS)
        self.scorer = nn.Linear(2 * CEM_DIMENSIONS, 1)
        self.decide = nn.Linear(sizes.concepts * CEM_DIMENSIONS, sizes.classes)
        self.classifier = nn.Module()

    def learns_slowly(self, parameter: str) -> bool:
        """On ResNet's features, the rate of the other models' heads trains CEM's badly."""
        return self.pretrained

    def encode(self, inputs: Tensor) -> Tensor:
        with self.reduced_precision(inputs):
            pooled = _pool(self.trunk(inputs), self.pretrained)
        return leaky_relu(self.vectors(pooled.float())).view(len(inputs), -1, 2, CEM_DIMENSIONS)

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        concepts = binary_cross_entropy_with_logits(self._logits(code), labels.float())
        log_p = self.class_log_probabilities(code, reveal(labels, CEM_REVEAL))
        return CEM_CONCEPT_WEIGHT * concepts + nll_loss(log_p, classes)

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return precise(self._logits(code)).sigmoid()

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        p = _corrected(self._logits(code).sigmoid(), known)[..., None]
        mixed = p * code[:, :, 0] + (1 - p) * code[:, :, 1]
        return self.decide.forward(mixed.flatten(1)).log_softmax(dim=-1)

    def _logits(self, code: Tensor) -> Tensor:
        return self.scorer.forward(code.flatten(2))[..., 0]
