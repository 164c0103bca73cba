"""Exported from notebooks/appendix/concept_truth.ipynb. Edit the cells there."""

from torch import Tensor
from typing import Any
from typing import NamedTuple
import torch


def wins_and_pairs(scores: Tensor, known: Tensor) -> Tensor:
    """[2, concepts]: of the pairs of one image with it and one without, those ranked rightly."""
    absent = scores.where(known == 0, torch.inf).T.sort().values.contiguous()
    below = sum(
        torch.searchsorted(absent, scores.T.contiguous(), right=tie) for tie in (False, True)
    )
    pairs = (known == 1).sum(dim=0) * (known == 0).sum(dim=0)
    return torch.stack([(below * (known.T == 1)).sum(dim=1) / 2, pairs]).double()


def aucs(scores: Tensor, known: Tensor, classes: Tensor) -> dict[str, float]:
    wins, pairs = wins_and_pairs(scores, known)
    each = [
        wins_and_pairs(scores[classes == own], known[classes == own]) for own in classes.unique()
    ]
    wins_within, pairs_within = torch.stack(each).sum(dim=(0, 2))
    return {
        "auc": float((wins / pairs).nanmean()),
        "within_class_auc": float(wins_within / pairs_within),
    }


class Said(NamedTuple):
    """What a model says of the test images."""

    predicted: Tensor  # [images]: the class
    probability: Tensor | None = None  # [images, concepts]
    covered: Tensor | None = None  # the same, of the covered copies
    boxes: Tensor | None = None  # [images, concepts, 4]


def judged(said: Said, truth: Any, classes: Tensor, images: Tensor) -> dict[str, float]:
    """The measures on the chosen `images`. One that does not apply is left out."""

    def share(hits: Tensor, among: Tensor) -> float:
        return float(hits[images][among[images]].double().mean())

    found = {"accuracy": share(said.predicted == classes, classes >= 0)}
    if said.probability is None:
        return found
    known, asserted = torch.tensor(truth.known), said.probability >= 0.5
    found |= aucs(said.probability[images], known[images], classes[images])
    found["asserted_precision"] = share(known == 1, asserted & (known >= 0))
    found["asserted_recall"] = share(asserted, known == 1)
    if truth.covers is not None and said.covered is not None:
        watched = asserted & torch.tensor(truth.covers).isfinite().all(dim=1, keepdim=True)
        found["ghost_rate"] = share(said.covered >= 0.5, watched & torch.tensor(truth.hidden))
        found["spared_rate"] = share(said.covered >= 0.5, watched & ~torch.tensor(truth.hidden))
    if truth.places is not None and said.boxes is not None:
        centres, places = (
            (said.boxes[..., :2] + said.boxes[..., 2:]) / 2,
            torch.tensor(truth.places),
        )
        away = ((places - centres[:, :, None]) / torch.tensor(truth.reach)[:, None, None]).norm(
            dim=3
        )
        found["pointing"] = share(
            (away <= 1).any(dim=2), asserted & places[..., 0].isfinite().any(dim=2)
        )
    return found
