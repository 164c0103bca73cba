"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.located.cells import PIXELS

FLAGGED, NEAREST, MOST_REFERENCES, FEWEST_SUBJECTS = 0.04, 3, 4096, 19


def summary_of(patches: Tensor) -> Tensor:
    return F.normalize(patches[:, 0, :-PIXELS].float(), dim=1)


def summaries_of(batches: Iterable[Tensor]) -> Tensor:
    return torch.cat([summary_of(patches) for patches in batches])


@dataclass(frozen=True)
class NoveltyDetector:
    references: Tensor  # [images, d]
    limit: float

    @classmethod
    def of(cls, summaries: Tensor, subjects: Tensor | None = None) -> "NoveltyDetector":
        subjects = torch.arange(len(summaries)) if subjects is None else subjects
        same = subjects[:, None] == subjects
        cosines = (summaries @ summaries.T).masked_fill(same, -1)
        distances, order = (1 - cosines.topk(NEAREST).values.mean(dim=1)).sort(descending=True)
        count = len(subjects.unique())
        rank = math.floor(FLAGGED * (count + 1) + 1e-9) or int(count >= FEWEST_SUBJECTS)
        beyond = (1 / same.sum(dim=1).double())[order].cumsum(dim=0)  # in subjects
        return cls(summaries, float(distances[beyond > rank - 1 + 1e-9][0]) if rank else 2)

    def distances(self, summaries: Tensor) -> Tensor:
        return 1 - (summaries @ self.references.T).topk(NEAREST).values.mean(dim=1)

    def flags(self, summaries: Tensor) -> Tensor:
        return self.distances(summaries) > self.limit
