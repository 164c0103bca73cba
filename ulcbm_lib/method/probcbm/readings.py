"""What a trained model says about many images, and the paper's measures of it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.method.probcbm.training import seeded

BATCH = 32


@torch.no_grad()
def in_batches(model: ConceptModel, work: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """`work` on matching rows of the tensors, on the model's device. The result is on the CPU."""
    device = next(model.eval().parameters()).device
    rows = zip(*(tensor.split(BATCH) for tensor in tensors), strict=True)
    return torch.cat([work(*(part.to(device) for part in parts)).cpu() for parts in rows])


def encode(model: ConceptModel, inputs: Tensor) -> Tensor:
    """Every call drops the same units, so that two readings differ only by their images."""
    with seeded("dropout"):
        return in_batches(model, model.encode_to_predict, inputs)


@dataclass(frozen=True)
class Reading:
    concepts: Tensor  # [N, C], probabilities
    concept_uncertainty: Tensor  # [N, C]
    classes: Tensor  # [N, L], probabilities
    class_uncertainty: Tensor  # [N]

    @classmethod
    def of(cls, model: ConceptModel, code: Tensor) -> "Reading":
        return cls(
            in_batches(model, model.concept_probabilities, code),
            in_batches(model, model.concept_uncertainty, code),
            in_batches(model, model.class_log_probabilities, code).exp(),
            in_batches(model, model.class_uncertainty, code),
        )

    def concepts_right(self, labels: Tensor) -> Tensor:
        """Each image's share [N] of rightly predicted concepts."""
        return ((self.concepts > 0.5) == labels).double().mean(dim=1)

    def class_right(self, classes: Tensor) -> Tensor:
        return (self.classes.argmax(dim=1) == classes).double()


def share_increased(before: Reading, after: Reading, watched: Tensor) -> dict[str, float]:
    """Figure 6: the share of images whose uncertainty rises.

    An image's concept uncertainty is the mean over its `watched` concepts [N, C].
    """
    concept = ((after.concept_uncertainty - before.concept_uncertainty) * watched).sum(dim=1)
    rises = {"concept": concept, "class": after.class_uncertainty - before.class_uncertainty}
    return {level: float((rise > 0).double().mean()) for level, rise in rises.items()}


def share_of_concepts_increased(before: Reading, after: Reading, pairs: Tensor) -> float:
    """The same for single concepts: the share of the chosen `pairs` [N, C] in which it rises."""
    return float((after.concept_uncertainty > before.concept_uncertainty)[pairs].double().mean())
