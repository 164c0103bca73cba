"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.located.phrases import read_phrase


class Task(NamedTuple):
    classes: Tensor  # [images]
    names: Sequence[str]  # of the phrases
    listed: Tensor  # [classes, phrases]
    answers: Tensor  # [images, phrases]: 1 for yes, 0 for no, and -1 where nobody has looked
    boxes: Tensor = torch.zeros(0, 6)  # people's: an image, a phrase, left, top, right and bottom

    def among(self, images: Tensor) -> "Task":
        row, image = (self.boxes[:, :1] == images).nonzero().T
        boxes = torch.column_stack([image, self.boxes[row, 1:]])
        return Task(self.classes[images], self.names, self.listed, self.answers[images], boxes)

    def only(self, chosen: Tensor) -> "Task":
        """With the phrases for which `chosen` is true."""
        boxes = self.boxes[chosen[self.boxes[:, 1].long()]]
        boxes[:, 1] = chosen.cumsum(dim=0)[boxes[:, 1].long()] - 1
        names = list(compress(self.names, chosen))
        return Task(self.classes, names, self.listed[:, chosen], self.answers[:, chosen], boxes)

    def total(self, marks: Tensor) -> Tensor:
        """[images, k] -> [classes, k]: each class's sum."""
        return F.one_hot(self.classes, len(self.listed)).T.float() @ marks.float()

    def mean(self, values: Tensor) -> Tensor:
        return self.total(values) / self.total(torch.ones_like(values))


def merge_columns(table: Tensor, into: Tensor, count: int, empty: int) -> Tensor:
    """Each new column is the maximum of the old ones that go `into` it."""
    merged = table.new_full((len(table), count), empty)
    return merged.scatter_reduce(1, into.expand_as(table), table, "amax")


def as_concepts(task: Task) -> tuple[Task, Tensor, Tensor]:
    """The task with a column for each concept, and each phrase's column in full and shortened."""
    columns: dict[Any, tuple[int, str]] = {}

    def column_of(name: str) -> int:
        phrase = read_phrase(name)
        meaning = (frozenset(phrase.colours), phrase.part) if phrase.whole else name
        return columns.setdefault(meaning, (len(columns), name))[0]

    full = torch.tensor([column_of(name) for name in task.names], dtype=torch.long)
    shortened = [read_phrase(name).checked or name for name in task.names]
    short = torch.tensor([column_of(name) for name in shortened], dtype=torch.long)
    names = [name for _, name in columns.values()]
    listed = merge_columns(task.listed.repeat(1, 2), torch.cat([full, short]), len(names), 0)
    answers = merge_columns(task.answers, full, len(names), -1)
    boxes = task.boxes.clone()
    boxes[:, 1] = full[boxes[:, 1].long()].float()
    return Task(task.classes, names, listed, answers, boxes), full, short
