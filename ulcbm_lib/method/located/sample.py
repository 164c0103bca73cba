"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.located.cells import Photos, Whitening, cells_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.task import Task


def rank_in_class(classes: Tensor) -> Tensor:
    """1 for each class's first image, 2 for its second, and so on."""
    return F.one_hot(classes).cumsum(dim=0).gather(1, classes[:, None])[:, 0]


class Sample(NamedTuple):
    photos: Photos
    images: Tensor  # their numbers among the photos
    task: Task
    cells: Tensor
    white: Whitening


MOST_IMAGES = 5000


def sample_of(photos: Photos, task: Task, without: Tensor, config: Config) -> Sample:
    def in_turns(images: Tensor) -> Tensor:
        return images[rank_in_class(task.classes[images]).argsort(stable=True)]

    images = photos.sample_keys.argsort(descending=True)
    images = in_turns(images[~torch.isin(images, without)])
    unanswered = (task.answers[images] < 0).all(dim=1)
    chosen = in_turns(images[unanswered.argsort(stable=True)])[:MOST_IMAGES]
    images = images[torch.isin(images, chosen)]  # in an order that no answer changes
    cells = torch.cat([cells_of(batch) for batch in photos.patches(images)])
    return Sample(photos, images, task.among(images), cells, Whitening.of(cells, config.whitening))
