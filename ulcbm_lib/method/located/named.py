"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from itertools import compress
from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.classes import class_weights
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.labels import labels_of
from ulcbm_lib.method.located.labels import train_reader
from ulcbm_lib.method.located.losses import MapLabels
from ulcbm_lib.method.located.losses import train_maps
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.model import NamedConcepts
from ulcbm_lib.method.located.model import PartFeatures
from ulcbm_lib.method.located.model import part_features
from ulcbm_lib.method.located.parts import detect
from ulcbm_lib.method.located.parts import learn_parts
from ulcbm_lib.method.located.parts import of_maps
from ulcbm_lib.method.located.phrases import colour_columns
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.sample import Sample
from ulcbm_lib.method.located.task import Task
import torch


def learn_maps(sample: Sample, taught: Tensor, config: Config) -> tuple[Maps, Tensor, Tensor]:
    """The maps, `uses` [concepts, maps], and whether each class has each concept's part."""
    task, maps = sample.task, Maps(sample.cells[:0, 0].float(), torch.zeros(0))
    uses, has_part = torch.zeros(len(task.names), 0), torch.zeros_like(task.listed)
    if nouns := nouns_of(task):
        found = detect(sample, nouns, config)
        uses, has_part = found.uses, found.has.float() @ found.uses.T > 0
        maps = learn_parts(sample, found, config) if has_part.any() else maps
    if (unplaced := taught & ~has_part.any(dim=0)).any():
        labels = labels_of(task, torch.zeros_like(task.listed), torch.zeros_like(unplaced), config)
        alone = unplaced.float().diag()[:, unplaced]
        given = MapLabels(labels[:, unplaced], of_maps(task.boxes, alone))
        maps += train_maps(sample.cells, given, sample.white, config)
        uses = torch.cat([uses, alone], dim=1)
    return maps, uses, has_part


def nouns_of(task: Task) -> list[str]:
    """What the detector is asked for: the parts of the phrases that some class lists."""
    listed = compress(task.names, task.listed.any(dim=0))
    return sorted({read_phrase(name).part for name in listed} - {""})


MOST_NUMBERS = 10**8  # in the parts' features


def learn_reader(
    sample: Sample, named: NamedConcepts, task: Task, verified: Tensor, config: Config
) -> tuple[Maps, Tensor]:
    """For the concepts that need a reader. It also returns `verified`, with the colours checked."""
    count = max(5 * len(task.listed), MOST_NUMBERS // named.maps.weight.numel())
    task = task.among(torch.arange(len(task.classes))[:count])
    batches = sample.photos.patches(sample.images[:count])
    each = (part_features(named.maps(cells_of(p)), p, named.palette, config) for p in batches)
    parts = PartFeatures(*map(torch.cat, zip(*each, strict=True)))
    seen, shares = parts.seen[:, named.part], named.shares(parts)
    usual = task.total(shares * seen) / task.total(seen)
    verified = verified & (usual >= config.colour_share)
    task = task._replace(answers=task.answers.masked_fill((task.answers == 0) & (seen < 0.5), -1))
    whole = torch.tensor([read_phrase(name).whole for name in task.names])
    by_pixels = config.colour_label * ((task.answers < 0) & (named.colours[:, 0] > 0)).float()
    labels = labels_of(task, verified, whole, config).lerp((2 * shares).clamp(max=1), by_pixels)
    unsaid = ~task.listed & (usual >= config.unsaid) & whole
    unsaid &= (named.colours[:, 0] > 0) & (task.total(task.answers >= 0) < config.enough)
    weights = torch.where(task.answers < 0, ~unsaid[task.classes], config.enough)
    weights = weights * class_weights(task.classes)[:, None]
    return train_reader(parts, named, labels, weights * seen, config), verified


def learn_named(sample: Sample, config: Config) -> tuple[NamedConcepts, "Verdicts"]:
    task, phrases = sample.task, list(map(read_phrase, sample.task.names))
    taught = (task.answers == 1).sum(dim=0) >= config.enough
    maps, uses, has_part = learn_maps(sample, taught, config)
    detected = has_part.any(dim=0)
    whole = detected & torch.tensor([phrase.whole for phrase in phrases], dtype=torch.bool)
    usable, never = whole | taught, Maps(0 * sample.white.mean[None], torch.tensor([-20.0]))
    part = torch.column_stack([uses * usable[:, None], ~usable]).argmax(dim=1)
    colours, palette = colour_columns(phrases, config)
    blank = never[torch.zeros_like(part)]
    named = NamedConcepts(maps + never, part, blank, colours * detected[:, None], palette)
    verified = task.listed & has_part & whole
    if (reads := usable & detected & (~whole | (colours[:, 0] > 0))).any():
        names = [*compress(task.names, reads)]
        some = Task(task.classes, names, task.listed[:, reads], task.answers[:, reads])
        reader, verified[:, reads] = learn_reader(
            sample, named[reads], some, verified[:, reads], config
        )
        blank.weight[reads], blank.bias[reads] = reader.weight, reader.bias
    yes, no = task.total(task.answers == 1), task.total(task.answers == 0)
    return named, Verdicts(usable, taught, has_part, verified, yes, no)


class Verdicts(NamedTuple):
    usable: Tensor  # [concepts]
    taught: Tensor
    has_part: Tensor  # [classes, concepts]
    verified: Tensor
    yes: Tensor  # how many such answers people gave
    no: Tensor


class Outcome(NamedTuple):
    kind: str
    concept: str = ""  # the name under which the model asserts it, if it does


def outcome_of(
    task: Task, verdicts: Verdicts, label: int, full: int, short: int, config: Config
) -> Outcome:
    """`full` and `short` are the phrase's two columns."""
    yes, no = verdicts.yes[label, full], verdicts.no[label, full]
    if yes and (verdicts.taught[full] or verdicts.verified[label, full]):
        return Outcome("confirmed", task.names[full])
    if no >= config.enough and not yes:
        return Outcome("denied")
    phrase = read_phrase(task.names[full])
    if verdicts.verified[label, short]:
        return Outcome("verified" if phrase.whole else "shortened", task.names[short])
    missing = "colour not seen" if verdicts.has_part[label, short] else "part not found"
    return Outcome(phrase.problem or missing)
