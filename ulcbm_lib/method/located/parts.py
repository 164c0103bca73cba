"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from itertools import compress
from typing import NamedTuple

import torch
from torch import Tensor

from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.cutout import after_changes, cutout_and_crop
from ulcbm_lib.method.located.detection import (
    ALL_DETECTED,
    detect_parts,
    for_detector,
    judge_parts,
    nouns_of,
)
from ulcbm_lib.method.located.losses import MapLabels, train_maps
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.sample import Sample
from ulcbm_lib.method.located.task import Task

STEEPNESS = 4  # of an image's label, for each unit of the detector's score


def lacking(usual: Tensor, has: Tensor, config: Config) -> Tensor:
    """[classes, parts], as are the mean scores `usual`."""
    typical = usual.where(has, torch.nan).nanmedian(dim=0).values
    return ~has & (usual < typical - config.slack / 2)


def detector_labels(task: Task, scores: Tensor, has: Tensor, config: Config) -> Tensor:
    """[images, parts], with NaN for no label. `task` holds only what the detector saw."""
    usual = task.mean(scores)
    others = torch.where(lacking(usual, has, config), 0, torch.nan)
    shown = (STEEPNESS * (scores - usual[task.classes] + config.slack)).sigmoid()
    return shown.where(has[task.classes], others[task.classes])


def answered_parts(task: Task, uses: Tensor) -> Tensor:
    """[images, parts]: 1, 0, or NaN where the answers do not say."""
    bare = torch.tensor([p.whole and not p.colours for p in map(read_phrase, task.names)])
    yes = (task.answers == 1).float() @ uses > 0
    no = ((task.answers == 0) & bare).float() @ uses > 0
    return yes.float().where(yes | no, torch.nan)


def box_rows(images: Tensor, boxes: Tensor, present: Tensor) -> Tensor:
    """[images, parts, 4] -> a row for each part that is present."""
    row, part = (present > 0.5).nonzero().T
    return torch.column_stack([images[row], part, boxes[row, part]])


def of_maps(boxes: Tensor, uses: Tensor) -> Tensor:
    """People's boxes, for the maps that their concepts use."""
    row, column = uses[boxes[:, 1].long()].nonzero().T
    return torch.column_stack([boxes[row, 0], column, boxes[row, 2:]])


class Detections(NamedTuple):
    nouns: list[str]
    uses: Tensor  # [concepts, parts]: 1 for each concept's part
    detected: Tensor  # [classes, parts]
    supposed: Tensor
    lacking: Tensor
    images: Tensor  # that the detector saw, by their places in the sample
    boxes: Tensor  # [images, parts, 5]
    common: Tensor  # the same for the common nouns


def detect(sample: Sample, config: Config) -> Detections:
    task = sample.task
    nouns = nouns_of(task)
    parts = [read_phrase(name).part for name in task.names]
    uses = torch.tensor([[part == noun for noun in nouns] for part in parts]).float()
    images = for_detector(task.classes, sample.photos.sample_keys[sample.images])
    boxes, common = detect_parts(sample.photos, sample.images[images], nouns)
    usual = task.among(images).mean(boxes[..., 4])
    detected, supposed = judge_parts(task, usual, common, uses, config)
    answered = answered_parts(task, uses)
    denied = (task.total(answered == 0) >= config.enough) & (task.total(answered == 1) == 0)
    supposed &= ~denied
    kept = supposed.any(dim=0)
    return Detections(
        list(compress(nouns, kept)),
        uses[:, kept],
        (detected & ~denied)[:, kept],
        supposed[:, kept],
        lacking(usual, supposed, config)[:, kept],
        images,
        boxes[:, kept],
        common,
    )


def learn_parts(sample: Sample, found: Detections, config: Config) -> Maps:
    task = sample.task
    cells = sample.cells
    present = answered_parts(task, found.uses)
    scored = detector_labels(task.among(found.images), found.boxes[..., 4], found.supposed, config)
    labels = present[found.images].where(present[found.images].isfinite(), scored)
    present[found.images] = labels
    boxed = labels.where((scored > 0.5) | (labels < 0.5), torch.nan)
    boxes = [box_rows(found.images, found.boxes[..., :4], boxed), of_maps(task.boxes, found.uses)]
    if config.cutout:
        images = sample.images[found.images[:ALL_DETECTED]]
        changes = []
        for image, common in zip(images, found.common, strict=False):
            changes += cutout_and_crop(image, common, sample.photos.sample_keys[image], config)
        source = torch.arange(len(changes)) // 2
        left, moved = after_changes(found.boxes[source, :, :4], changes)
        of_copies = (boxed[source] * left).where(boxed[source] != 0, 0)
        boxes.append(box_rows(len(cells) + torch.arange(len(changes)), moved, of_copies))
        present = torch.cat([present, of_copies])
        cells = torch.cat([cells, *map(cells_of, sample.photos.altered(changes))])
    return train_maps(cells, MapLabels(present, torch.cat(boxes)), sample.white, config)
