"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from typing import NamedTuple

import torch
from torch import Tensor

from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.model import NamedConcepts, read_named
from ulcbm_lib.method.located.named import learn_named, parts_of
from ulcbm_lib.method.located.sample import sample_of
from ulcbm_lib.method.located.task import Task, as_concepts
from ulcbm_lib.method.presence import calibrate_presence


class Bound(NamedTuple):
    checked: Tensor  # [images, phrases]: the answers on images that were drawn at random
    alpha: float
    originals: Photos | None = None  # which calibrate, if the training photos are painted over


def held_out(bound: Bound, sample_keys: Tensor, classes: Tensor) -> Tensor:
    """The checked images that calibrate. Each class keeps one image to teach."""
    images = (bound.checked >= 0).any(dim=1).nonzero()[:, 0]
    images = images[sample_keys[images].argsort()]
    count = max(images_needed(bound.alpha), 2 * len(images) // 3)
    last = [int(sample_keys.where(classes == label, -1).argmax()) for label in classes.unique()]
    return images[~torch.isin(images, torch.tensor(last))][:count]


def exempt(task: Task, config: Config) -> Tensor:
    """[concepts]"""
    return ((task.answers == 1).sum(dim=0) >= config.enough) & ~(task.answers == 0).any(dim=0)


def calibrate_named(
    photos: Photos, given: Task, bound: Bound, usable: Tensor, config: Config
) -> tuple[NamedConcepts, Tensor]:
    """The second set, and each concept's threshold, or 0."""
    task, full, _ = as_concepts(given)
    held = held_out(bound, photos.sample_keys, task.classes)
    sample = sample_of(photos, task, held, config)
    named, _ = learn_named(sample, parts_of(sample, config), config, usable)
    batches = (bound.originals or photos).patches(held)
    scores = torch.cat([read_named(named, patches, config)[0][:, full] for patches in batches])
    threshold = calibrate_presence(scores, bound.checked[held], bound.alpha).require().threshold
    asked = torch.isin(torch.arange(len(task.names)), full)
    return named, threshold * (asked & ~exempt(task, config))
