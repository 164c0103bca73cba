"""Exported from notebooks/appendix/label_truth.ipynb. Edit the cells there."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.experiment import Experiment
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools


def precision_and_recall(labels: Tensor, in_pool: Tensor, known: Tensor) -> dict[str, float]:
    """All three are [images, concepts]."""
    confirmed = (labels & (known == 1)).sum()
    return {
        "precision": float(confirmed / (labels & (known >= 0)).sum()),
        "recall": float(confirmed / (in_pool & (known == 1)).sum()),
    }


def experiment_of(
    saved: Any,
    classes: Tensor,
    schedule: Callable[[int], Schedule],
    vlg_thresholds: Sequence[float] = (),
) -> Experiment:
    examples = Examples(saved.embeddings, classes)
    calibrated = saved.calibrated(vlg_thresholds)
    pools = Pools.of(saved.texts, saved.members)
    pasted = saved.pasted()
    return Experiment(examples, examples[:0], pools, saved.scores, calibrated, pasted, schedule)
