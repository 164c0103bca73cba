"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.cells import Whitening
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.task import turns
import torch


MOST_IMAGES = 5000


class Sample(NamedTuple):
    photos: Photos
    images: Tensor  # their numbers among the photos
    task: Task
    cells: Tensor
    white: Whitening


def sample_of(photos: Photos, task: Task, without: Tensor, config: Config) -> Sample:
    images = photos.sample_keys.argsort(descending=True)
    images = images[~torch.isin(images, without)]
    images = images[turns(task.classes[images]).argsort(stable=True)]
    asked = images[(task.answers[images] < 0).all(dim=1).argsort(stable=True)]
    chosen = asked[turns(task.classes[asked]).argsort(stable=True)][:MOST_IMAGES]
    images = images[torch.isin(images, chosen)]  # in an order that no answer changes
    cells = torch.cat([cells_of(batch) for batch in photos.patches(images)])
    return Sample(photos, images, task.among(images), cells, Whitening.of(cells, config.whitening))
