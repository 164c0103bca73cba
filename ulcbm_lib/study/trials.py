"""A trial, a method to compare, and the choice of its hyperparameter."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from torch import Tensor

if TYPE_CHECKING:
    from ulcbm_lib.method.bottleneck import Examples
    from ulcbm_lib.method.fitting import Schedule


@dataclass(frozen=True, eq=False)
class Trial:
    """What a method may learn from in one random split: N images, and K concepts."""

    examples: "Examples"
    labels: Tensor  # [N, K], boolean
    vocabulary: Tensor  # for each of the pools' concepts, whether it is one of the K
    schedule: "Schedule"
    extra: "Examples"  # further images, which have a class and no concept labels

    @property
    def everything(self) -> "Examples":
        """What a class layer learns from."""
        return self.examples + self.extra


@dataclass(frozen=True)
class Method:
    """`fit(trial, hyperparameter)` gives a model with `probabilities(embeddings)`."""

    name: str
    fit: Callable[[Trial, Any], Any]
    options: Sequence[Any]  # the hyperparameter's values, the simplest model first
    _: KW_ONLY
    training: str = "sequential"
    threshold: float | None = None  # on the detector's scores, in place of the calibrated one
    pasting: bool = False
    concepts: Literal["labels", "sentences"] | None = "labels"  # what its concept layer predicts
    folds: int | None = None  # in place of the setting training.folds
    tuned_as: tuple[str, str] | None = (
        None  # takes the value of the method of this name and training
    )


def best_option(options: Sequence[Any], scores: Iterable[Sequence[float]]) -> Any:
    """`scores` has a row for each fold. The best mean wins, and a tie goes to the earlier."""
    return options[int(pd.DataFrame(scores).mean().round(9).argmax())]
