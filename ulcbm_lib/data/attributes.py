"""Concept labels that come with a data set, as ProbCBM needs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ulcbm_lib.data.images import Split


@dataclass(frozen=True)
class Attributes:
    names: Sequence[str]
    groups: Sequence[str]  # of each concept; a person corrects a group at a time
    labels: Callable[[Split], np.ndarray]  # [images, concepts], true where present

    @classmethod
    def of_classes(
        cls, names: Sequence[str], groups: Sequence[str], matrix: np.ndarray
    ) -> "Attributes":
        """Every image has its class's row of `matrix`, whether it shows the concept or not."""
        return cls(names, groups, lambda split: matrix[list(split.classes)].astype(bool))
