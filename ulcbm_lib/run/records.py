"""What a notebook hands on to the later ones.

Shapes: N training images, V concepts, P in the largest pool, d embedding dimensions, T trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.store.layers import layers_of


@dataclass(frozen=True)
class Record:
    notebook: ClassVar[str]


@dataclass(frozen=True)
class Candidates(Record):
    notebook = "01_concepts"
    source: str  # who proposed them
    concepts: list[str]
    texts: Tensor  # [V, d]
    pools: list[list[str]]  # each class's concepts
    members: list[list[int]]  # the same, as rows of `texts`
    labo_texts: Tensor
    labo_members: list[list[int]]


@dataclass(frozen=True)
class Detections(Record):
    notebook = "02_grounding"
    boxes: Tensor  # [N, P, 3, 5]: left, top, right, bottom and score, the best box first
    embeddings: Tensor  # [N, d]


@dataclass(frozen=True)
class Calibrated(Record):
    notebook = "03_calibration"
    training: Tensor  # [T, images]
    calibration: Tensor  # [T, images]
    thresholds: list[float]
    alpha: dict[str, float]
    vlg_thresholds: list[float]  # of the trials that train, or none without baselines


@dataclass(frozen=True)
class Pasted(Record):
    """Each tensor has a row for each pasted image."""

    notebook = "04_augmentation"
    trial: Tensor
    target: Tensor
    labels: Tensor
    embeddings: Tensor

    @classmethod
    def none(cls, texts: Tensor) -> "Pasted":
        empty = torch.empty(0, dtype=torch.long)
        return cls(empty, empty, torch.empty(0, len(texts), dtype=torch.bool), texts[:0])


@dataclass(frozen=True)
class Learnt(Record):
    """The first trial's ULCBM."""

    notebook = "05_training"
    gamma_2: float
    concepts: list[str]
    class_names: list[str]
    g_weight: Tensor
    g_bias: Tensor
    scaler_mean: Tensor
    scaler_spread: Tensor
    h_weight: Tensor
    h_bias: Tensor

    @classmethod
    def of(
        cls, model: Any, gamma_2: float, concepts: list[str], class_names: Sequence[str]
    ) -> "Learnt":
        return cls(gamma_2, concepts, list(class_names), **layers_of(model))


@dataclass(frozen=True)
class Scored(Record):
    """Each method's result in each trial, on the test images and on each resample of them."""

    notebook = "05_training"
    rows: list[dict[str, Any]]  # a method, a trial, a measure, and an NEC or 0
    resampled: Tensor  # [rows, 1 + resamples]

    @classmethod
    def of(cls, scored: pd.DataFrame) -> "Scored":
        rows: Any = scored.drop(columns="resampled").fillna({"nec": 0}).to_dict("records")
        return cls(rows, torch.tensor(list(scored["resampled"])))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows).assign(resampled=self.resampled.tolist())


@dataclass(frozen=True)
class FromLists(Record):
    """Labels for the first half of the classes, whose pools are people's lists."""

    notebook = "appendix/label_truth"
    texts: Tensor  # [V, d]
    members: list[list[int]]
    scores: Tensor  # [N, P]
    embeddings: Tensor  # [N, d]
    training: Tensor  # of the first trial, as are the next two
    calibration: Tensor
    threshold: float

    def calibrated(self, vlg_thresholds: Sequence[float]) -> Calibrated:
        return Calibrated(
            self.training[None], self.calibration[None], [self.threshold], {}, list(vlg_thresholds)
        )

    def pasted(self) -> Pasted:
        return Pasted.none(self.texts)
