"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from torch import Tensor
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.task import turns
import torch


COMMON = (
    "head body neck mouth eye ear nose leg foot tail grass leaves branch ground sky water rock "
    "wall animal object face hand"
)
TEACHERS, ALL_TEACHERS = 10, 400  # at most a class, and in all. They set the detector's time


def teachers(classes: Tensor, sample_keys: Tensor) -> Tensor:
    ranked = sample_keys.argsort(descending=True)
    count = min(TEACHERS, max(3, ALL_TEACHERS // len(classes.unique())))
    return ranked[turns(classes[ranked]) <= count]


def detect_parts(photos: Photos, images: Tensor, nouns: Sequence[str]) -> Sequence[Tensor]:
    """A box and a score [images, nouns, 5] for the nouns, and the same for the common nouns."""
    texts, found = photos.texts([*nouns, *COMMON.split()]), []
    for proposals in (one.float() for batch in photos.proposals(images) for one in batch):
        logits = proposals[:, 4:] @ texts.T  # [boxes, nouns]
        usual = logits[:, len(nouns) :].mean(dim=1, keepdim=True)
        best = (logits - usual / 2).argmax(dim=0)
        found.append(torch.cat([proposals[best, :4], (logits - usual).gather(0, best[None]).T], 1))
    return torch.stack(found).tensor_split([len(nouns)], dim=1)


def parts_had(task: Task, scores: Tensor, common: Tensor, uses: Tensor, config: Config) -> Tensor:
    """[classes, parts]. `scores` are each class's means, and `uses` is [concepts, parts]."""
    clarity = float(common[..., 4].topk(3).values.mean())
    wanted = task.listed.float() @ uses > 0
    coloured = torch.tensor([p.whole and bool(p.colours) for p in map(read_phrase, task.names)])
    colours = (task.listed.any(dim=0) & coloured).float() @ uses
    vouched = (wanted.sum(dim=0) >= config.vouchers) & (colours >= 2)
    found = vouched | (scores >= max(clarity - config.slack, config.least_clarity))
    return wanted & found & (clarity >= config.least_clarity)
