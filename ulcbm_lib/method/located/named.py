"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from typing import NamedTuple

import torch
from torch import Tensor

from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.detection import nouns_of
from ulcbm_lib.method.located.maps import Maps, concatenate
from ulcbm_lib.method.located.model import NamedConcepts
from ulcbm_lib.method.located.parts import detect, learn_parts
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.readers import learn_colours, on_parts
from ulcbm_lib.method.located.sample import Sample
from ulcbm_lib.method.located.teaching import decisive_answers, earned, learn_from_answers


class Verdicts(NamedTuple):
    usable: Tensor  # [concepts]
    has_answers: Tensor  # enough to be taught
    in_every_class: Tensor
    has_part: Tensor  # [classes, concepts]
    verified: Tensor


class Parts(NamedTuple):
    nouns: list[str]
    maps: Maps
    of_concepts: Tensor  # each concept's row among the maps, or -1
    detected: Tensor  # [classes, concepts], and of each concept's part, as are the next two
    supposed: Tensor
    in_every_class: Tensor  # [concepts]


def parts_of(sample: Sample, config: Config) -> Parts:
    task = sample.task
    found = detect(sample, config) if nouns_of(task) else None
    if not (found and found.nouns):
        none = torch.zeros_like(task.listed)
        maps = Maps(sample.white.matrix[:0], torch.zeros(0))
        return Parts([], maps, torch.full(none.shape[1:], -1), none, none, none[0])

    def by_concept(of_parts: Tensor) -> Tensor:
        return of_parts.float() @ found.uses.T > 0

    lack = (by_concept(found.lacking) & ~task.listed).sum(dim=0)
    return Parts(
        found.nouns,
        learn_parts(sample, found, config),
        found.uses.argmax(dim=1).where(found.uses.any(dim=1), -1),
        by_concept(found.detected),
        by_concept(found.supposed),
        lack < config.least_lacking * (~task.listed).sum(dim=0),
    )


NEVER = -20.0  # a logit


def learn_checked(sample: Sample, parts: Parts, config: Config) -> tuple[NamedConcepts, Verdicts]:
    task = sample.task
    phrases = list(map(read_phrase, task.names))
    usable = torch.tensor([phrase.whole for phrase in phrases]).bool() & (parts.of_concepts >= 0)
    never = Maps(0 * sample.white.mean[None], torch.tensor([NEVER]))
    part = parts.of_concepts.where(usable, len(parts.maps))
    named = on_parts(task.names, concatenate([parts.maps, never]), part, config)

    coloured = usable & (named.colours[:, 0] > 0)
    in_every_class = usable & ~coloured & parts.in_every_class
    has_part = parts.detected.clone()
    verified = task.listed & has_part & usable & ~in_every_class
    if coloured.any():
        some = sample._replace(task=task.only(coloured))
        reader, has_part[:, coloured], verified[:, coloured] = learn_colours(
            some, named[coloured], parts.detected[:, coloured], parts.supposed[:, coloured], config
        )
        named.reader.weight[coloured] = reader.weight
        named.reader.bias[coloured] = reader.bias
    has_answers = (task.answers == 1).sum(dim=0) >= config.enough
    return named, Verdicts(usable, has_answers & usable, in_every_class, has_part, verified)


def with_taught(named: NamedConcepts, chosen: Tensor, taught: NamedConcepts) -> NamedConcepts:
    part = named.part.masked_scatter(chosen, len(named.maps) + taught.part)
    named.reader.weight[chosen] = taught.reader.weight
    named.reader.bias[chosen] = taught.reader.bias
    maps = concatenate([named.maps, taught.maps])
    return NamedConcepts(maps, part, named.reader, named.colours * ~chosen[:, None], named.palette)


def learn_named(
    sample: Sample, parts: Parts, config: Config, usable: Tensor | None = None
) -> tuple[NamedConcepts, Verdicts]:
    def only(chosen: Tensor) -> Sample:
        return sample._replace(task=sample.task.only(chosen))

    named, verdicts = learn_checked(sample, parts, config)
    ready = ~verdicts.usable & (decisive_answers(sample.task, config) >= 0).any(dim=0)
    if usable is None:
        taught = ready.clone()
        taught[ready] = earned(only(ready), parts.maps, parts.of_concepts[ready], config)
    else:
        taught = usable & ~verdicts.usable & (sample.task.answers == 1).any(dim=0)
    if taught.any():
        learnt = learn_from_answers(only(taught), parts.maps, parts.of_concepts[taught], config)
        named = with_taught(named, taught, learnt)
    has_answers = verdicts.has_answers | ready
    return named, verdicts._replace(usable=verdicts.usable | taught, has_answers=has_answers)
