"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from dataclasses import dataclass

from torch import Tensor

from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.tensors import in_batches, seeded


def encode(model: ConceptModel, inputs: Tensor) -> Tensor:
    with seeded("dropout"):
        return in_batches(model, getattr(model, "encode_to_predict", model.encode), inputs)


@dataclass(frozen=True)
class Predictions:
    concepts: Tensor  # [images, concepts]
    concept_uncertainty: Tensor
    classes: Tensor  # [images, classes]
    class_uncertainty: Tensor  # [images]

    @classmethod
    def of(cls, model: ConceptModel, code: Tensor) -> "Predictions":
        return cls(
            in_batches(model, model.concept_probabilities, code),
            in_batches(model, model.concept_uncertainty, code),
            in_batches(model, model.class_log_probabilities, code).exp(),
            in_batches(model, model.class_uncertainty, code),
        )

    def concepts_right(self, labels: Tensor) -> Tensor:
        return ((self.concepts > 0.5) == labels).double().mean(dim=1)

    def class_right(self, classes: Tensor) -> Tensor:
        return (self.classes.argmax(dim=1) == classes).double()


def share_increased(before: Predictions, after: Predictions, watched: Tensor) -> dict[str, float]:
    concept = ((after.concept_uncertainty - before.concept_uncertainty) * watched).sum(dim=1)
    rises = {"concept": concept, "class": after.class_uncertainty - before.class_uncertainty}
    return {level: float((rise > 0).double().mean()) for level, rise in rises.items()}


def parts_under_patch(places: Tensor, crop: float, share: float) -> dict[str, Tensor]:
    """`places` [images, concepts, marks, 2] are shares of the image, or NaN."""
    reach = 2 * (places - 0.5).abs().amax(dim=-1) / crop  # 1 at the edge of the crop
    covered = (reach < share).any(dim=-1)
    seen = (reach < 1).any(dim=-1)
    return {"covered": covered, "in view": seen & ~covered}


def share_of_concepts_increased(before: Predictions, after: Predictions, pairs: Tensor) -> float:
    return float((after.concept_uncertainty > before.concept_uncertainty)[pairs].double().mean())
