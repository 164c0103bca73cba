"""What a notebook hands on to the later ones.

Shapes: N training images, V concepts, P in the largest pool, d embedding dimensions, T trials.
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor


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
