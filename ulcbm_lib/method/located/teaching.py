"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

import torch
from torch import Tensor

from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.losses import MapLabels, train_maps
from ulcbm_lib.method.located.maps import Maps, concatenate
from ulcbm_lib.method.located.model import NamedConcepts, read_named
from ulcbm_lib.method.located.readers import on_parts, train_reader, under_maps
from ulcbm_lib.method.located.sample import Sample
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.pairs import wins_and_pairs


def learn_from_answers(sample: Sample, maps: Maps, part: Tensor, config: Config) -> NamedConcepts:
    task = sample.task
    labels = task.answers.float().where(task.answers >= 0, torch.nan)
    on_part = part >= 0
    if not on_part.all():
        unplaced = MapLabels(labels[:, ~on_part], task.only(~on_part).boxes)
        own_maps = train_maps(sample.cells, unplaced, sample.white, config)
        part = part.where(on_part, len(maps) + (~on_part).cumsum(dim=0) - 1)
        maps = concatenate([maps, own_maps])
    named = on_parts([""] * len(part), maps, part, config)  # no pixels check its colours
    if on_part.any():
        parts = under_maps(sample, named[on_part], config)
        labels = labels[: len(parts.seen), on_part]
        importance = torch.full_like(labels, config.enough)
        reader = train_reader(parts, named[on_part], labels, importance, config)
        named.reader.weight[on_part] = reader.weight
        named.reader.bias[on_part] = reader.bias
    return named


MANY_ANSWERS = 10


def decisive_answers(task: Task, config: Config) -> Tensor:
    """The answers that can show whether a phrase was learnt, and -1 for the others.

    A phrase that lacks such answers has only -1.
    """
    says_yes = (task.total(task.answers == 1) > 0)[task.classes]
    within = task.answers.where(says_yes, -1)
    yes = (task.answers == 1).sum(dim=0) >= config.enough
    no = (task.answers == 0).sum(dim=0) >= config.enough
    no_within = (within == 0).sum(dim=0) >= config.enough
    many = (within >= 0).sum(dim=0) >= MANY_ANSWERS
    return within.where(no_within, task.answers).where(yes & (no_within | (no & many)), -1)


FOLDS, LEAST_AUC, BEYOND_DOUBT = 3, 0.75, 30


def held_out_auc(sample: Sample, maps: Maps, part: Tensor, config: Config) -> Tensor:
    task = sample.task
    yes = task.answers == 1
    rank = yes.cumsum(dim=0).where(yes, (task.answers == 0).cumsum(dim=0))
    answered = (task.answers >= 0).any(dim=1)
    decisive = decisive_answers(task, config)[answered]
    wins_and_all = torch.zeros(2, len(part))
    for fold in range(FOLDS):
        held = rank % FOLDS == fold
        rest = task._replace(answers=task.answers.masked_fill(held, -1))
        drawn = ~held[task.boxes[:, 0].long(), task.boxes[:, 1].long()]
        rest = rest._replace(boxes=task.boxes[drawn])
        named = learn_from_answers(sample._replace(task=rest), maps, part, config)
        batches = sample.photos.patches(sample.images[answered])
        scores = torch.cat([read_named(named, patches, config)[0] for patches in batches])
        wins_and_all += wins_and_pairs(scores, decisive.where(held[answered], -1))
    return wins_and_all[0] / wins_and_all[1]


def earned(sample: Sample, maps: Maps, part: Tensor, config: Config) -> Tensor:
    """For phrases that have decisive answers."""
    learnt = (sample.task.answers >= 0).sum(dim=0) >= BEYOND_DOUBT
    if (doubtful := ~learnt).any():
        some = sample._replace(task=sample.task.only(doubtful))
        learnt[doubtful] = held_out_auc(some, maps, part[doubtful], config) >= LEAST_AUC
    return learnt
