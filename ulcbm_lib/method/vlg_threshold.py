"""Exported from notebooks/03_calibration.ipynb. Edit the cells there."""

from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.sparsity import PUBLISHED_NEC, sparse_bottlenecks
from ulcbm_lib.method.training import train_concept_layer
from ulcbm_lib.method.tuning import search

PUBLISHED_THRESHOLD = 0.15
SHARES_KEPT = (0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999)


def best_threshold(
    scores: Tensor,
    pools: Pools,
    train: Examples,
    validation: Examples,
    schedule: Schedule,
    balance: float,
    extra: Examples | None = None,
    size: int = PUBLISHED_NEC,
) -> float:
    """`scores` are those of `train`. `extra` images have a class, and no scores.

    The threshold is chosen for a class layer whose NEC is `size`.
    """

    def model_of(threshold: float) -> Bottleneck:
        labels = pools.spread(scores >= threshold, train.classes)
        g = train_concept_layer(train, labels[:, labels.any(dim=0)], schedule, balance, extra)
        return sparse_bottlenecks(g, train + extra, [size], schedule.device)[size]

    ranked = scores[scores >= 0].sort(descending=True).values
    thresholds = [float(ranked[int(share * len(ranked))]) for share in SHARES_KEPT]
    return float(search(thresholds, model_of, validation)[0])
