"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Callable
from collections.abc import Sequence
from itertools import compress
from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.located.bound import Bound
from ulcbm_lib.method.located.bound import calibrate_named
from ulcbm_lib.method.located.bound import exempt
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.classes import train_class_layer
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.found import find_concepts
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.model import ConceptLayer
from ulcbm_lib.method.located.model import Located
from ulcbm_lib.method.located.named import Outcome
from ulcbm_lib.method.located.named import Verdicts
from ulcbm_lib.method.located.named import learn_named
from ulcbm_lib.method.located.named import outcome_of
from ulcbm_lib.method.located.sample import sample_of
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.task import as_concepts
from ulcbm_lib.method.novelty import summary_of
from ulcbm_lib.tensors import seeded
import torch


class Trained(NamedTuple):
    model: Located
    named: list[str]  # the model's first concepts. Then come the kept found ones, and the new ones
    found_in: list[int]  # the class of each new found concept
    outcomes: list[dict[str, Outcome]]  # for each class, those of its phrases
    exempt: Sequence[str]  # the named concepts that a bound leaves out
    uncertainty: Tensor  # of each training image's class
    summaries: Tensor  # of each, for the test of familiarity


def outcomes_of(given: Task, verdicts: Verdicts, config: Config) -> list[dict[str, Outcome]]:
    task, full, short = as_concepts(given)
    return [
        {
            given.names[p]: outcome_of(task, verdicts, label, int(full[p]), int(short[p]), config)
            for p in row.nonzero()[:, 0].tolist()
        }
        for label, row in enumerate(given.listed | (given.total(given.answers == 1) > 0))
    ]


def train_located(
    photos: Photos, given: Task, config: Config, seed: int = 0,
    bound: Bound | None = None, kept: Maps | None = None, keep_all: bool = False,
    find: Callable[..., list[Maps]] = find_concepts,
) -> Trained:  # fmt: skip
    task, full, _ = as_concepts(given)
    everything = torch.arange(len(task.classes))
    sample = sample_of(photos, task, everything[:0], config)
    with seeded(seed):
        named, verdicts = learn_named(sample, config)
        second = calibrate_named(photos, task, bound, full, config) if bound else None
    outcomes = outcomes_of(given, verdicts, config)
    names = {outcome.concept for of_class in outcomes for outcome in of_class.values()}
    rows = verdicts.usable & torch.tensor([keep_all or n in names for n in task.names]).bool()
    kept = kept or named.maps[:0]
    with seeded(seed):
        found = find(sample.cells, sample.task.classes, sample.white, kept, config)
    second = (second[0][rows], second[1][rows]) if second else None
    layer = ConceptLayer(named[rows], sum(found, kept), config, *(second or ()))
    each = [(*layer(batch)[:2], summary_of(batch)) for batch in photos.patches(everything)]
    probability, uncertainty, summaries = map(torch.cat, zip(*each, strict=True))
    model = Located(layer, train_class_layer(probability, task.classes, int(rows.sum()), config))
    found_in = [label for label, maps in enumerate(found) for _ in range(len(maps))]
    unbounded = [*compress(task.names, rows & exempt(task, config))] if bound else []
    unsure = model.class_uncertainty(uncertainty)
    used = [*compress(task.names, rows)]
    return Trained(model, used, found_in, outcomes, unbounded, unsure, summaries)
