"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from dataclasses import dataclass
from torch import Tensor
from ulcbm_lib.method.located.cells import PIXELS
import math
import torch.nn.functional as F


FLAGGED, NEAREST, MOST_REFERENCES = 0.04, 3, 4096


def summary_of(patches: Tensor) -> Tensor:
    return F.normalize(patches[:, 0, :-PIXELS].float(), dim=1)


@dataclass(frozen=True)
class NoveltyDetector:
    references: Tensor  # [images, d]
    limit: float

    @classmethod
    def of(cls, summaries: Tensor) -> "NoveltyDetector":
        cosines = (summaries @ summaries.T).fill_diagonal_(-1)
        distances = (1 - cosines.topk(NEAREST).values.mean(dim=1)).sort(descending=True).values
        rank = math.floor(FLAGGED * (len(distances) + 1) + 1e-9) or int(len(distances) >= 19)
        return cls(summaries, float(distances[rank - 1]) if rank else 2)

    def distances(self, summaries: Tensor) -> Tensor:
        return 1 - (summaries @ self.references.T).topk(NEAREST).values.mean(dim=1)

    def flags(self, summaries: Tensor) -> Tensor:
        return self.distances(summaries) > self.limit
