"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace
from itertools import compress
from torch import Tensor
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.method.located.colours import PIXELS
from ulcbm_lib.method.located.layers import Design
from ulcbm_lib.method.located.layers import train_head
from ulcbm_lib.method.located.layers import train_reader
from ulcbm_lib.method.located.lessons import Lessons
from ulcbm_lib.method.located.lessons import alterations
from ulcbm_lib.method.located.lessons import states_of
from ulcbm_lib.method.located.lessons import train_maps
from ulcbm_lib.method.located.lessons import with_altered
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.maps import View
from ulcbm_lib.method.located.maps import view_of
from ulcbm_lib.method.located.model import Located
from ulcbm_lib.method.located.model import Reader
from ulcbm_lib.method.located.model import evidence_of
from ulcbm_lib.method.located.model import probability_by
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.teacher import Photos
from ulcbm_lib.method.located.teacher import better_half
from ulcbm_lib.method.located.teacher import comparable
from ulcbm_lib.method.located.teacher import levels
from ulcbm_lib.method.located.teacher import sightings
from ulcbm_lib.method.located.teacher import teachers
from ulcbm_lib.method.located.verdicts import OUTCOMES
from ulcbm_lib.method.located.verdicts import Task
from ulcbm_lib.method.located.verdicts import Verdicts
from ulcbm_lib.method.presence import calibrate_presence
import torch
import torch.nn.functional as F


MOST_LESSONS, MOST_NUMBERS = 1000, 10**8  # teaching images for the maps, and the size of a view


def learn_parts(
    photos: Photos,
    images: Tensor,
    classes: Tensor,
    task: Task,
    design: Design,
    generator: torch.Generator,
) -> tuple[Maps | None, Task]:
    """The maps, and the task with its parts."""
    nouns = {phrase.part: phrase.noun for phrase in reversed(task.phrases)}
    names = F.one_hot(torch.tensor([list(nouns).index(p.part) for p in task.phrases])).float()
    wanted, named = task.listed.float() @ names > 0, task.listed.any(dim=0)
    colours = [
        {
            c
            for p, n in zip(task.phrases, named, strict=True)
            if n and p.part == part
            for c in p.colours
        }
        for part in nouns
    ]
    seen, common = sightings(photos, images, list(nouns.values())).tensor_split([len(nouns)], dim=1)
    scores = comparable(seen, common)
    usual = better_half(scores, classes[images], len(wanted))
    level = levels(usual, wanted, list(map(len, colours)), design.level)
    mapped = ((usual >= level) & wanted).any(dim=0)
    rows = (mapped.cumsum(dim=0) - 1).where(mapped, mapped.sum())
    part = names.argmax(dim=1)
    task = replace(task, found=((usual >= level) & mapped)[:, part], part=rows[part])
    if not mapped.any():
        return None, task
    some = photos.sample_keys[images].argsort(descending=True)[:MOST_LESSONS]
    states = states_of(scores, usual[classes[images]], level[classes[images]])[some][:, mapped]
    boxes, batches = seen[some][:, mapped, :4], [*photos.patches(images[some])]
    lessons = Lessons(boxes, states, torch.zeros(len(some), 4))
    if design.altered:
        each = zip(
            images[some].tolist(),
            common[some],
            photos.sample_keys[images[some]].tolist(),
            strict=True,
        )
        changes = [change for given in each for change in alterations(*given)]
        lessons, batches = (
            with_altered(boxes, states, changes),
            [*batches, *photos.altered(changes)],
        )
    features = torch.cat([batches.pop(0)[:, 1:, :-PIXELS] for _ in range(len(batches))])
    return train_maps(features, lessons, generator), task


@dataclass(frozen=True)
class Trained:
    model: Located
    concepts: list[str]  # those of the model
    outcomes: list[dict[str, str]]  # for each class, what became of each concept
    unverified: list[str]


def held_out(checked: Tensor, sample_keys: Tensor, classes: Tensor, alpha: float) -> Tensor:
    """The checked images that calibrate the guard. Each class keeps one image to teach."""
    images = (checked >= 0).any(dim=1).nonzero()[:, 0]
    images = images[sample_keys[images].argsort()]
    count = max(images_needed(alpha), 2 * len(images) // 3)
    last = [int(sample_keys.where(classes == label, -1).argmax()) for label in classes.unique()]
    return images[~torch.isin(images, torch.tensor(last))][:count]


def in_turns(images: Tensor, classes: Tensor) -> Tensor:
    """Each class's first image, then each one's second, and so on."""
    members = F.one_hot(classes[images])
    return images[(members.cumsum(dim=0) * members).sum(dim=1).argsort(stable=True)]


def select(reader: Reader, kept: Tensor) -> Reader:
    layer = Linear(reader.layer.weight[kept], reader.layer.bias[kept])
    return Reader(
        reader.part[kept], layer, reader.masks[kept], reader.needed[kept], reader.trust[kept]
    )


def views(maps: Maps, photos: Photos, images: Tensor) -> View:
    each = (view_of(maps, patches)[0] for patches in photos.patches(images))
    return View(*map(torch.cat, zip(*each, strict=True)))


def no_maps(photos: Photos) -> Maps:
    d = next(photos.patches(torch.tensor([0]))).shape[2] - PIXELS
    return Maps(
        Linear(torch.zeros(1, d), torch.zeros(1)), Linear(torch.zeros(0, 1), torch.zeros(0))
    )


def train_located(
    photos: Photos,
    classes: Tensor,
    concepts: Sequence[str],
    listed: Tensor,
    answers: Tensor | None = None,
    bound: tuple[Tensor, float] | None = None,
    seed: int = 0,
    design: Design | None = None,
    keep_all: bool = False,
) -> Trained:
    """`listed` is [classes, concepts]. `bound` has the answers on random images, and the level."""
    design = design or Design()
    images, generator = torch.arange(len(classes)), torch.Generator().manual_seed(seed)
    answers = torch.tensor(-1).expand(len(images), len(concepts)) if answers is None else answers
    held = held_out(bound[0], photos.sample_keys, classes, bound[1]) if bound else images[:0]
    phrases, maps = list(map(read_phrase, concepts)), None
    task = Task(phrases, listed, listed & False, torch.zeros(len(concepts)).long())
    if design.detector:
        teaching = teachers(images[~torch.isin(images, held)], classes, photos.sample_keys)
        maps, task = learn_parts(photos, teaching, classes, task, design, generator)
    maps = maps or no_maps(photos)
    room = max(5 * len(listed), MOST_NUMBERS // (432 * (len(maps.out.bias) + 1)))
    order = photos.sample_keys.argsort(descending=True)
    order = order[(answers[order] < 0).all(dim=1).argsort(stable=True)]

    def learn(some: Tensor) -> tuple[Reader, Verdicts]:
        some = in_turns(some, classes)[:room]
        view = views(maps, photos, some)
        return train_reader(task, view, classes[some], answers[some].float(), design)

    reader, verdicts = learn(order)
    doubtful = reader.trust < 1
    kept = (verdicts.rates > 0).any(dim=0) | keep_all
    if not kept.any():
        raise InputError("The answers deny every concept. Add concepts that the photos show.")
    reader = select(reader, kept)
    evidence = [evidence_of(*reader(view_of(maps, batch)[0])) for batch in photos.patches(images)]
    usual = 2 * verdicts.rates[:, kept] - 1
    model = Located(
        maps, reader, train_head(torch.cat(evidence), classes, usual, reader.part, generator)
    )
    if bound:
        guard = learn(order[~torch.isin(order, held)])[0]
        scores = probability_by(guard, views(maps, photos, held))
        threshold = calibrate_presence(scores, bound[0][held], bound[1]).require().threshold
        model = replace(model, guard=select(guard, kept), threshold=threshold)
    outcomes = [
        {concepts[c]: OUTCOMES[own[c]] for c in row.nonzero()[:, 0]}
        for row, own in zip(listed | (verdicts.rates >= 0.5), verdicts.outcomes, strict=True)
    ]
    return Trained(model, [*compress(concepts, kept)], outcomes, [*compress(concepts, doubtful)])
