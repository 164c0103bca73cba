"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.cutout import after_changes
from ulcbm_lib.method.located.cutout import cutout_and_crop
from ulcbm_lib.method.located.detection import ALL_TEACHERS
from ulcbm_lib.method.located.detection import detect_parts
from ulcbm_lib.method.located.detection import parts_had
from ulcbm_lib.method.located.detection import teachers
from ulcbm_lib.method.located.losses import MapLabels
from ulcbm_lib.method.located.losses import train_maps
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.sample import Sample
from ulcbm_lib.method.located.task import Task
import torch


STEEPNESS = 4  # of a teacher's label, for each unit of the detector's score


def detector_labels(task: Task, scores: Tensor, has: Tensor, config: Config) -> Tensor:
    """[teachers, parts]. `task` holds the teachers alone."""
    usual = task.mean(scores)
    typical = usual.where(has, torch.nan).nanmedian(dim=0).values
    others = torch.where(usual >= typical - config.slack / 2, torch.nan, 0)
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


class Detected(NamedTuple):
    uses: Tensor  # [concepts, parts]: 1 for each concept's part
    has: Tensor  # [classes, parts]
    teachers: Tensor  # their places in the sample
    parts: Tensor  # [teachers, parts, 5]
    common: Tensor  # the same for the common nouns


def detect(sample: Sample, nouns: Sequence[str], config: Config) -> Detected:
    task, parts = sample.task, [read_phrase(name).part for name in sample.task.names]
    uses = torch.tensor([[part == noun for noun in nouns] for part in parts]).float()
    chosen = teachers(task.classes, sample.photos.sample_keys[sample.images])
    seen, common = detect_parts(sample.photos, sample.images[chosen], nouns)
    has = parts_had(task, task.among(chosen).mean(seen[..., 4]), common, uses, config)
    answered = answered_parts(task, uses)
    has &= (task.total(answered == 0) < config.enough) | (task.total(answered == 1) > 0)
    mapped = has.any(dim=0)
    return Detected(uses[:, mapped], has[:, mapped], chosen, seen[:, mapped], common)


def learn_parts(sample: Sample, found: Detected, config: Config) -> Maps:
    task, cells, chosen = sample.task, sample.cells, found.teachers
    present = answered_parts(task, found.uses)
    detected = detector_labels(task.among(chosen), found.parts[..., 4], found.has, config)
    present[chosen] = present[chosen].where(present[chosen].isfinite(), detected)
    boxed = present[chosen].where((detected > 0.5) | (present[chosen] < 0.5), torch.nan)
    boxes = [box_rows(chosen, found.parts[..., :4], boxed), of_maps(task.boxes, found.uses)]
    if config.cutout:
        images = sample.images[chosen[:ALL_TEACHERS]]
        each = zip(images, found.common, sample.photos.sample_keys[images], strict=False)
        changes = [change for given in each for change in cutout_and_crop(*given, config)]
        twice = torch.arange(len(changes)) // 2
        left, moved = after_changes(found.parts[twice, :, :4], changes)
        boxes.append(box_rows(len(cells) + torch.arange(len(changes)), moved, boxed[twice] * left))
        present = torch.cat([present, boxed[twice] * left])
        cells = torch.cat([cells, *map(cells_of, sample.photos.altered(changes))])
    return train_maps(cells, MapLabels(present, torch.cat(boxes)), sample.white, config)
