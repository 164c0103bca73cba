"""Exported from notebooks/located/evaluation.ipynb. Edit the cells there."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.located.classes import (
    REASONS,
    SURELY_ABSENT,
    missing_among,
    named_share,
    reasons_among,
)
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.method.located.task import Task, as_concepts
from ulcbm_lib.method.located.training import Trained
from ulcbm_lib.method.pairs import wins_and_pairs


def aucs(scores: Tensor, known: Tensor, classes: Tensor) -> dict[str, float]:
    wins, pairs = wins_and_pairs(scores, known)
    each = [wins_and_pairs(scores[classes == k], known[classes == k]) for k in classes.unique()]
    wins_within, pairs_within = torch.stack(each).sum(dim=(0, 2))
    return {
        "auc": float((wins / pairs).nanmean()),
        "within_class_auc": float(wins_within / pairs_within),
    }


def named_reasons(trained: Trained, probability: Tensor) -> Tensor:
    """[images, concepts]: whether a concept is a named one among the image's reasons."""
    named = [concept < len(trained.named) for concept in range(probability.shape[1])]
    shown = torch.zeros(probability.shape, dtype=torch.bool)
    for image, support in enumerate(trained.model.classes.support(probability).tolist()):
        shown[image, reasons_among(support, (probability[image] >= 0.5).tolist(), named)] = True
    return shown & torch.tensor(named)


def follows(trained: Trained, probability: Tensor) -> dict[str, Tensor]:
    """Each measure for each image."""
    layer = trained.model.classes
    answers = (probability >= 0.5).float()
    predicted = layer(probability).argmax(dim=1)
    contributions = layer.contributions(probability)
    weightiest = contributions.topk(min(REASONS, probability.shape[1])).indices
    deciding = torch.zeros_like(answers).scatter(1, weightiest, 1) * (contributions > 0)
    named = torch.arange(probability.shape[1]) < len(trained.named)
    return {
        "stable": layer(answers).argmax(dim=1) == predicted,
        "reasons_matter": layer(probability.lerp(1 - answers, deciding)).argmax(dim=1) != predicted,
        "named_share": named_share(contributions, named),
        "named_first": named_reasons(trained, probability).any(dim=1),
    }


DENIED_BELOW = {"missing_precision": SURELY_ABSENT, "unseen_precision": 0.5}


def denied(trained: Trained, probability: Tensor, below: float) -> Tensor:
    """[images, concepts]: whether a concept is named as missing in the image."""
    named = [concept < len(trained.named) for concept in range(probability.shape[1])]
    shown = torch.zeros(probability.shape, dtype=torch.bool)
    for image, terms in enumerate(trained.model.classes.contributions(probability).tolist()):
        shown[image, missing_among(terms, probability[image].tolist(), named, below)] = True
    return shown


MARGIN = 0.04


class Predictions(NamedTuple):
    predicted: Tensor  # [images]: the class
    probability: Tensor | None = None  # [images, concepts]
    covered: Tensor | None = None  # the same, of the covered copies
    boxes: Tensor | None = None  # [images, concepts, 4], or NaN
    follows: dict[str, Tensor] | None = None
    reasons: Tensor | None = None  # [images, concepts]: whether it is shown as one
    denied: dict[str, Tensor] | None = None  # the same for what is missing, by the measure's name


def points(boxes: Tensor, regions: Tensor) -> Tensor:
    """Whether each of `boxes` [..., 4] points at one of its `regions` [..., people's boxes, 4]."""
    centres = (boxes[..., None, :2] + boxes[..., None, 2:]) / 2
    near = (centres >= regions[..., :2] - MARGIN) & (centres <= regions[..., 2:] + MARGIN)
    return near.all(dim=-1).any(dim=-1)


def pointing(boxes: Tensor, truth: Any) -> tuple[Tensor, Tensor]:
    """[images, concepts]: whether the box points rightly, and whether people marked any place."""
    if truth.regions is not None:
        regions = torch.tensor(truth.regions)
        return points(boxes, regions), regions[..., 0].isfinite().any(dim=2)
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    places = torch.tensor(truth.places)
    away = (places - centres[:, :, None]) / torch.tensor(truth.reach)[:, None, None]
    return (away.norm(dim=3) <= 1).any(dim=2), places[..., 0].isfinite().any(dim=2)


def judged(said: Predictions, truth: Any, classes: Tensor, images: Tensor) -> dict[str, float]:
    """The measures on the chosen `images`. One that does not apply is left out."""

    def share(hits: Tensor, among: Tensor) -> float:
        return float(hits[images][among[images]].double().mean())

    found = {"accuracy": share(said.predicted == classes, classes >= 0)}
    found |= {name: share(values, classes >= 0) for name, values in (said.follows or {}).items()}
    if said.probability is None:
        return found
    known = torch.tensor(truth.known)
    asserted = said.probability >= 0.5
    if said.reasons is not None:
        found["reason_precision"] = share(known == 1, said.reasons & (known >= 0))
    for name, missing in (said.denied or {}).items():
        found[name] = share(known == 0, missing & (known >= 0))
    found |= aucs(said.probability[images], known[images], classes[images])
    found["asserted_precision"] = share(known == 1, asserted & (known >= 0))
    found["asserted_recall"] = share(asserted, known == 1)
    if truth.covers is not None and said.covered is not None:
        watched = asserted & torch.tensor(truth.covers).isfinite().all(dim=1, keepdim=True)
        found["ghost_rate"] = share(said.covered >= 0.5, watched & torch.tensor(truth.hidden))
        found["spared_rate"] = share(said.covered >= 0.5, watched & ~torch.tensor(truth.hidden))
    if said.boxes is not None and (truth.places is not None or truth.regions is not None):
        right, marked = pointing(said.boxes, truth)
        found["pointing"] = share(right, asserted & marked)
    return found


def likeliest(probability: Tensor, stands_for: Tensor) -> tuple[Tensor, Tensor]:
    """[images, people's concepts]: the score, and the model's concept that gave it."""
    each = [(probability * row).max(dim=1) for row in stands_for]
    return torch.stack([m.values for m in each], dim=1), torch.stack([m.indices for m in each], 1)


def located_says(
    trained: Trained, stands_for: Tensor, plain: Iterable[Tensor], covered: Iterable[Tensor]
) -> Predictions:
    layer = trained.model.concepts
    read = []
    boxes = []
    for output in map(layer, plain):
        read.append(output.probability)
        scores, columns = likeliest(output.probability, stands_for)
        boxes.append(torch.full((*scores.shape, 4), torch.nan))
        for image, concept in (scores >= 0.5).nonzero().tolist():
            if found := boxes_of(output.logits[image, columns[image, concept]], layer.config):
                boxes[-1][image, concept] = torch.tensor(found[0])
    probability = torch.cat(read)
    hidden = [likeliest(layer(patches).probability, stands_for)[0] for patches in covered]

    def of_people(shown: Tensor) -> Tensor:
        return shown.float() @ stands_for.T.float() >= 0.5

    return Predictions(
        trained.model.classes(probability).argmax(dim=1),
        likeliest(probability, stands_for)[0],
        torch.cat(hidden) if hidden else None,
        torch.cat(boxes),
        follows(trained, probability),
        of_people(named_reasons(trained, probability)),
        {name: of_people(denied(trained, probability, p)) for name, p in DENIED_BELOW.items()},
    )


def by_name(trained: Trained, concepts: Sequence[str]) -> Tensor:
    """`stands_for`, where the model was given the people's concepts as its phrases."""
    nothing = torch.zeros(0, len(concepts), dtype=torch.long)
    task, full, short = as_concepts(Task(nothing[:, 0], concepts, nothing.bool(), nothing))
    names = [
        task.names[a] if task.names[a] in trained.named else task.names[b]
        for a, b in zip(full, short, strict=True)
    ]
    named = torch.tensor([[name == other for other in trained.named] for name in names])
    whole = torch.tensor([task.names[column] in trained.named for column in full])
    return F.pad(named * torch.where(whole, 1, 0.49)[:, None], (0, len(trained.found_in)))


def by_class(trained: Trained, listed: Tensor) -> Tensor:
    """`stands_for`, where each of the people's concepts is what sets its class apart."""
    return F.pad(listed[trained.found_in].T, (len(trained.named), 0))
