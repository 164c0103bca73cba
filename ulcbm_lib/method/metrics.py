"""Accuracy, concept AUC, and concept compliance accuracy (CCA)."""

from collections.abc import Mapping
from typing import Protocol

import torch
from scipy.stats import rankdata
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples
from ulcbm_lib.method.losses import Pools, set_losses
from ulcbm_lib.method.sparsity import ZERO


class Classifier(Protocol):
    def predict(self, embeddings: Tensor) -> Tensor: ...


def accuracy(model: Classifier, examples: Examples) -> float:
    return float((model.predict(examples.embeddings) == examples.classes).double().mean())


def worst_class_accuracy(model: Classifier, examples: Examples) -> float:
    right = (model.predict(examples.embeddings) == examples.classes).double()
    return min(
        float(right[examples.classes == label].mean()) for label in examples.classes.unique()
    )


def concept_auc(scores: Tensor, labels: Tensor) -> float:
    """The mean AUC of `scores` [N, K], over the concepts with both kinds of label; else NaN."""
    ranks = torch.tensor(rankdata(scores.numpy(), axis=0)).double()
    positives = labels.sum(dim=0).double()
    wins = (ranks * labels).sum(dim=0) - positives * (positives + 1) / 2
    pairs = positives * (len(labels) - positives)
    return float((wins / pairs)[pairs > 0].mean())


def effective_concepts(model: Bottleneck, embeddings: Tensor, nec: int) -> Tensor:
    """Up to `nec` concepts [N, nec] that speak most for each predicted class, padded with -1.

    A concept needs a positive weight and a positive contribution: absence is not evidence here.
    """
    supports = model.h.weight[model.predict(embeddings)] > ZERO
    best = (model.contributions(embeddings) * supports).topk(min(nec, supports.shape[1]))
    return best.indices.masked_fill(best.values <= 0, -1)


def compliance(
    model: Bottleneck,
    texts: Tensor,
    nec: int,
    examples: Examples,
    pools: Pools,
    alpha: Mapping[str, float],
) -> dict[str, float]:
    """CCA: the share of images that are classified rightly by a set that meets every level.

    `texts` [K, d] embeds the model's concepts. Beside `cca` and `accuracy` come each loss's pass
    rate, the mean set size, and the share of the concepts that lie in the true class's pool.
    """
    sets = effective_concepts(model, examples.embeddings, nec)
    losses = set_losses(sets, texts, examples.embeddings, examples.classes, pools)
    right = model.predict(examples.embeddings) == examples.classes
    passes = {name: losses[name] <= level for name, level in alpha.items()}
    same_phrase = (texts @ pools.texts.T > 1 - 1e-4).float()  # [K, V]
    in_pool = (pools.mask.float() @ same_phrase.T > 0)[examples.classes[:, None], sets]
    per_image = {
        "cca": torch.stack([right, *passes.values()]).all(dim=0),
        "accuracy": right,
        **{f"pass_{name}": passed for name, passed in passes.items()},
        "set_size": (sets >= 0).sum(dim=1),
        "share_in_pool": in_pool[sets >= 0],
    }
    return {name: float(values.double().mean()) for name, values in per_image.items()}
