"""Exported from notebooks/appendix/corrections.ipynb. Edit the cells there."""

import torch
from torch import Tensor, nn

from ulcbm_lib.method.bottleneck import Bottleneck
from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk


def typical_logits(logits: Tensor, labels: Tensor) -> Tensor:
    """[2, concepts]: for absent, and then for present."""
    absent = logits.masked_fill(labels, torch.nan).nanmean(dim=0)
    present = logits.masked_fill(~labels, torch.nan).nanmean(dim=0)
    typical = torch.stack([absent, present])
    return typical.where(typical.isfinite(), logits.mean(dim=0))


class Correctable(ConceptModel):
    def __init__(self, bottleneck: Bottleneck, typical: Tensor) -> None:
        classes, concepts = bottleneck.h.weight.shape
        super().__init__(Trunk([], concepts, pretrained=False), Sizes(concepts, classes))
        self.bottleneck = bottleneck
        self.typical = nn.Parameter(typical, requires_grad=False)

    def encode(self, embeddings: Tensor) -> Tensor:
        return self.bottleneck.g(embeddings)

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return code.double().sigmoid()

    def standardised(self, code: Tensor, known: Tensor | None) -> Tensor:
        if known is not None:
            absent, present = self.typical
            code = code.where(known < 0, present.where(known == 1, absent))
        return self.bottleneck.scaler(code)

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        return self.bottleneck.h(self.standardised(code, known)).double().log_softmax(dim=1)

    def contributions(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        predicted = self.class_log_probabilities(code, known).argmax(dim=1)
        return self.standardised(code, known) * self.bottleneck.h.weight[predicted]
