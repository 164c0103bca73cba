"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.classes import class_weights, minimise
from ulcbm_lib.method.located.colours import palette_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.maps import Maps, Weights
from ulcbm_lib.method.located.model import NamedConcepts, PartFeatures, part_features
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.sample import Sample
from ulcbm_lib.method.located.task import Task

MOST_NUMBERS = 10**8  # in the parts' features


def on_parts(names: Sequence[str], maps: Maps, part: Tensor, config: Config) -> NamedConcepts:
    """Concepts with no reader yet. A phrase with one colour has its column twice."""
    phrases = list(map(read_phrase, names))
    colours = ["", *sorted({colour for phrase in phrases for colour in phrase.colours})]
    pairs = [(*phrase.colours, *phrase.colours, "", "")[:2] for phrase in phrases]
    columns = torch.tensor([[colours.index(colour) for colour in pair] for pair in pairs])
    reader = Weights(torch.zeros(len(names), maps.weight.shape[1]), torch.zeros(len(names)))
    palette = palette_of(colours[1:], config)
    return NamedConcepts(maps, part, reader, columns.long().view(-1, 2), palette)


def under_maps(sample: Sample, named: NamedConcepts, config: Config) -> PartFeatures:
    """Of the sample's first images."""
    count = max(5 * len(sample.task.listed), MOST_NUMBERS // named.maps.weight.numel())
    each = []
    for patches in sample.photos.patches(sample.images[:count]):
        logits = named.maps(cells_of(patches))
        each.append(part_features(logits, patches, named.palette, config))
    return PartFeatures(*map(torch.cat, zip(*each, strict=True)))


def usual_shares(task: Task, shares: Tensor, seen: Tensor) -> Tensor:
    """[classes, concepts], or NaN."""
    usual = task.total(shares * seen) / task.total(seen)
    return usual.where(task.listed | (task.mean(seen.float()) >= 0.5), torch.nan)


def has_colour(usual: Tensor, listed: Tensor, config: Config) -> Tensor:
    elsewhere = usual.where(~listed, torch.nan).nanmedian(dim=0).values.nan_to_num()
    stands_out = (usual >= config.least_share) & (usual >= config.contrast * elsewhere)
    return stands_out | (usual >= config.plain_share)


def corroborated(usual: Tensor, listed: Tensor, part: Tensor, config: Config) -> Tensor:
    """For each coloured concept: whether the pixels speak for its part."""
    own = usual.where(listed, torch.nan).nanmean(dim=0)
    elsewhere = usual.where(~listed, torch.nan).nanmean(dim=0)
    compared = (own + elsewhere).isfinite()
    same_part = (part[:, None] == part[compared]).float()
    return same_part @ own[compared] > config.contrast * (same_part @ elsewhere[compared])


def colour_labels(
    task: Task, verified: Tensor, shares: Tensor, usual: Tensor, config: Config
) -> Tensor:
    """[images, concepts], with NaN for no label. `verified` and `usual` are of the classes."""
    plenty = usual >= config.common_share
    unlisted = plenty & ~task.listed
    taken_for_granted = unlisted & (unlisted.sum(dim=0) > (~task.listed).sum(dim=0) / 2)
    by_lists = verified.float().where(~taken_for_granted, torch.nan)
    yes = task.total(task.answers == 1)
    answered = task.total(task.answers >= 0)
    by_people = (yes + verified * (yes > 0)) / (answered + 1)
    labels = by_people.where(answered >= config.enough, by_lists)[task.classes]
    labels = labels.lerp((2 * shares).clamp(max=1), config.colour_label)
    labels = labels.where(shares >= config.trace_share, 0)
    return labels.where(task.answers < 0, task.answers)


def train_reader(
    parts: PartFeatures, named: NamedConcepts, labels: Tensor, importance: Tensor, config: Config
) -> Weights:
    shares = F.normalize(parts.seen, p=1, dim=0)[..., None]
    centre = (shares * parts.features).sum(dim=0)
    length = (shares * (parts.features - centre).norm(dim=2, keepdim=True)).sum(dim=0) + 1e-3
    scaled = parts._replace(features=(parts.features - centre).div_(length))
    colours = F.one_hot(named.colours).amax(dim=1)[:, 1:].float()  # [concepts, colours]
    own = torch.zeros(len(colours), centre.shape[1])
    of_colours = torch.zeros(colours.shape[1], centre.shape[1])
    bias = torch.zeros(len(colours))
    counts = importance * labels.isfinite()
    targets = labels.nan_to_num()

    def loss() -> Tensor:
        logits = named.read(scaled, own / 2 + colours @ of_colours, bias, config)
        misfit = F.binary_cross_entropy_with_logits(logits, targets, counts, reduction="sum")
        size = own.square().sum() + of_colours.square().sum()
        return (misfit + config.reader_penalty * size) / len(labels)

    minimise(loss, own, of_colours, bias)
    weight = (own / 2 + colours @ of_colours) / length[named.part]
    return Weights(weight, bias - (weight * centre[named.part]).sum(dim=1))


def learn_colours(
    sample: Sample, named: NamedConcepts, detected: Tensor, supposed: Tensor, config: Config
) -> tuple[Weights, Tensor, Tensor]:
    """`detected` and `supposed` are [classes, concepts], and speak of each concept's part."""
    parts = under_maps(sample, named, config)
    task = sample.task.among(torch.arange(len(parts.seen)))
    seen = parts.seen[:, named.part] >= 0.5
    shares = named.shares(parts)
    usual = usual_shares(task, shares, seen)
    has_part = detected | (supposed & corroborated(usual, task.listed, named.part, config))
    verified = task.listed & has_part & has_colour(usual, task.listed, config)

    task = task._replace(answers=task.answers.masked_fill((task.answers == 0) & ~seen, -1))
    labels = colour_labels(task, verified, shares, usual, config)
    importance = torch.where(task.answers < 0, seen, config.enough)
    importance = importance * class_weights(task.classes)[:, None]
    return train_reader(parts, named, labels, importance, config), has_part, verified
