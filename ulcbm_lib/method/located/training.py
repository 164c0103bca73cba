"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import torch
from torch import Tensor

from ulcbm_lib.method.located.bound import Bound, calibrate_named, exempt
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.classes import train_class_layer
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.found import find_concepts, overlaps
from ulcbm_lib.method.located.maps import Maps, concatenate
from ulcbm_lib.method.located.model import ConceptLayer, Located, NamedConcepts
from ulcbm_lib.method.located.named import Parts, learn_named, parts_of
from ulcbm_lib.method.located.novelty import summary_of
from ulcbm_lib.method.located.outcomes import Outcome, outcomes_of
from ulcbm_lib.method.located.sample import Sample, sample_of
from ulcbm_lib.method.located.task import Task, as_concepts
from ulcbm_lib.tensors import seeded

ON_PART = 0.4


def parts_under(
    found: Maps, found_in: Sequence[int], parts: Parts, sample: Sample, config: Config
) -> list[str]:
    """For each found concept the part that it lies on, or nothing."""
    nouns = []
    for row, label in enumerate(found_in):
        cells = sample.cells[sample.task.classes == label]
        noun = ""
        if len(cells) and parts.nouns:
            overlap = overlaps(cells, found[[row]], parts.maps, config)[0]
            if overlap.max() >= ON_PART:
                noun = parts.nouns[int(overlap.argmax())]
        nouns.append(noun)
    return nouns


def maps_of(nouns: Sequence[str], parts: Parts) -> Maps:
    """A row for each noun. An empty noun gets a map that never says yes."""
    blank = Maps(torch.zeros(1, parts.maps.weight.shape[1]), torch.zeros(1))
    rows = [parts.nouns.index(noun) if noun else len(parts.nouns) for noun in nouns]
    return concatenate([parts.maps, blank])[rows]


class Kept(NamedTuple):
    maps: Maps
    classes: Sequence[int]


class Trained(NamedTuple):
    model: Located
    named: list[str]  # the model's first concepts. Then come the kept found ones, and the new ones
    found_in: list[int]  # the class of each of those
    found_on: list[str]  # and the part that it lies on
    under: Maps  # that part's map, or a blank one
    outcomes: list[dict[str, Outcome]]  # for each class, those of its phrases
    exempt: Sequence[str]  # the named concepts that a bound leaves out
    uncertainty: Tensor  # of each training image's class
    summaries: Tensor  # of each, for the test of familiarity


def concepts_of_classes(
    outcomes: Sequence[dict[str, Outcome]], named: Sequence[str], found_in: Sequence[int]
) -> Tensor:
    """[classes, concepts]"""
    rows = []
    for label, of_class in enumerate(outcomes):
        own = {outcome.concept for outcome in of_class.values()}
        rows.append([name in own for name in named] + [k in (label, -1) for k in found_in])
    return torch.tensor(rows)


def with_classes(
    layer: ConceptLayer, photos: Photos, classes: Tensor, has: Tensor
) -> tuple[Located, Tensor, Tensor]:
    """The whole model, and each image's uncertainty and summary."""
    each = []
    for patches in photos.patches(torch.arange(len(classes))):
        output = layer(patches)
        each.append((output.probability, output.uncertainty, summary_of(patches)))
    probability, uncertainty, summaries = map(torch.cat, zip(*each, strict=True))
    named = len(layer.named.part)
    model = Located(layer, train_class_layer(probability, classes, has, named, layer.config))
    return model, model.class_uncertainty(uncertainty), summaries


def all_found(
    sample: Sample, kept: Kept | None, find: Callable[..., list[Maps]], config: Config
) -> tuple[Maps, list[int]]:
    """The kept concepts and then the new ones, and the class of each."""
    kept = kept or Kept(Maps(sample.white.matrix[:0], torch.zeros(0)), [])
    new = find(sample.cells, sample.task.classes, sample.white, kept.maps, config)
    classes = [label for label, maps in enumerate(new) for _ in range(len(maps))]
    return concatenate([kept.maps, *new]), [*kept.classes, *classes]


def layer_of(
    named: NamedConcepts,
    found: Maps,
    bounded: tuple[NamedConcepts, Tensor] | None,
    rows: Tensor,
    config: Config,
) -> ConceptLayer:
    if not bounded:
        return ConceptLayer(named[rows], found, config)
    calibrated, thresholds = bounded
    return ConceptLayer(named[rows], found, config, calibrated[rows], thresholds[rows])


def train_located(
    photos: Photos, given: Task, config: Config, seed: int = 0, *, bound: Bound | None = None,
    kept: Kept | None = None, keep_all: bool = False,
    find: Callable[..., list[Maps]] = find_concepts,
) -> Trained:  # fmt: skip
    task, _, _ = as_concepts(given)
    sample = sample_of(photos, task, torch.zeros(0), config)
    with seeded(seed):
        parts = parts_of(sample, config)
        named, verdicts = learn_named(sample, parts, config)
        bounded = bound and calibrate_named(photos, given, bound, verdicts.usable, config)
    with seeded(seed):
        found, found_in = all_found(sample, kept, find, config)
    outcomes = outcomes_of(given, verdicts, config)
    in_use = concepts_of_classes(outcomes, task.names, []).bool().any(dim=0)
    rows = verdicts.usable if keep_all else in_use
    names = list(compress(task.names, rows))
    layer = layer_of(named, found, bounded, rows, config)
    unbounded = list(compress(task.names, rows & exempt(task, config))) if bounded else []
    has = concepts_of_classes(outcomes, names, found_in)
    model, uncertainty, summaries = with_classes(layer, photos, task.classes, has)
    found_on = parts_under(found, found_in, parts, sample, config)
    under = maps_of(found_on, parts)
    return Trained(
        model, names, found_in, found_on, under, outcomes, unbounded, uncertainty, summaries
    )
