"""Exported from notebooks/03_calibration.ipynb. Edit the cells there."""

from torch import Tensor
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.metrics import accuracy
from ulcbm_lib.method.sparsity import sparse_bottlenecks
from ulcbm_lib.method.training import train_concept_layer


PUBLISHED_THRESHOLD, SHARES_KEPT, NEC_TO_CHOOSE_BY = 0.15, (0.25, 0.5, 0.75, 0.9), 10


def best_threshold(
    scores: Tensor,
    pools: Pools,
    train: Examples,
    validation: Examples,
    schedule: Schedule,
    balance: float,
    extra: Examples | None = None,
) -> float:
    """`scores` are those of `train`. `extra` images have a class, and no scores."""

    def validated(threshold: float) -> float:
        labels = pools.spread(scores >= threshold, train.classes)
        g = train_concept_layer(train, labels[:, labels.any(dim=0)], schedule, balance)
        models = sparse_bottlenecks(g, train + extra, [NEC_TO_CHOOSE_BY], schedule.device)
        return accuracy(models[NEC_TO_CHOOSE_BY], validation)

    ranked = scores[scores >= 0].sort(descending=True).values
    return max((float(ranked[int(share * len(ranked))]) for share in SHARES_KEPT), key=validated)
