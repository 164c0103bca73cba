"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor

from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.sample import rank_in_class
from ulcbm_lib.method.located.task import Task

COMMON = (
    "head body neck mouth eye ear nose leg foot tail grass leaves branch ground sky water rock "
    "wall animal object face hand"
)
FEWEST_DETECTED, MOST_DETECTED = 3, 10  # images of a class
ALL_DETECTED = 400  # which sets the detector's time


def for_detector(classes: Tensor, sample_keys: Tensor) -> Tensor:
    ranked = sample_keys.argsort(descending=True)
    count = min(MOST_DETECTED, max(FEWEST_DETECTED, ALL_DETECTED // len(classes.unique())))
    return ranked[rank_in_class(classes[ranked]) <= count]


def detect_parts(photos: Photos, images: Tensor, nouns: Sequence[str]) -> Sequence[Tensor]:
    """A box and a score [images, nouns, 5] for the nouns, and the same for the common nouns."""
    texts = photos.texts([*nouns, *COMMON.split()])
    found = []
    for proposals in (one.float() for batch in photos.proposals(images) for one in batch):
        logits = proposals[:, 4:] @ texts.T  # [boxes, nouns]
        usual = logits[:, len(nouns) :].mean(dim=1, keepdim=True)
        best = (logits - usual / 2).argmax(dim=0)
        scores = (logits - usual).gather(0, best[None])
        found.append(torch.cat([proposals[best, :4], scores.T], dim=1))
    return torch.stack(found).tensor_split([len(nouns)], dim=1)


def nouns_of(task: Task) -> list[str]:
    listed = compress(task.names, task.listed.any(dim=0))
    return sorted({read_phrase(name).part for name in listed} - {""})


def judge_parts(
    task: Task, scores: Tensor, common: Tensor, uses: Tensor, config: Config
) -> tuple[Tensor, Tensor]:
    """[classes, parts]: the detected, and the supposed, which include those.

    `scores` are each class's means, and `uses` is [concepts, parts].
    """
    reference = float(common[..., 4].topk(3).values.mean())
    wanted = (task.listed.float() @ uses > 0) & (reference >= config.least_score)
    detected = wanted & (scores >= max(reference - config.slack, config.least_score))
    phrases = map(read_phrase, task.names)
    coloured = torch.tensor([phrase.whole and bool(phrase.colours) for phrase in phrases])
    colours = (task.listed.any(dim=0) & coloured).float() @ uses
    return detected, detected | (wanted & (colours >= 2))
