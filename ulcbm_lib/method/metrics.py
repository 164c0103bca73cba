"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Mapping
from scipy.stats import rankdata
from torch import Tensor
from typing import Any
from ulcbm_lib.method.bottleneck import Bottleneck
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.losses import LOSSES
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.losses import set_losses
from ulcbm_lib.method.sparsity import ZERO
import torch


def right(model: Any, examples: Examples) -> Tensor:
    probabilities = torch.as_tensor(model.probabilities(examples.embeddings))
    return probabilities.argmax(dim=1) == examples.classes


def accuracy(model: Any, examples: Examples) -> float:
    return float(right(model, examples).double().mean())


def worst_class_accuracy(model: Any, examples: Examples) -> float:
    hits, classes = right(model, examples).double(), examples.classes
    return min(float(hits[classes == label].mean()) for label in classes.unique())


def concept_auc(scores: Tensor, labels: Tensor) -> float:
    """Of [images, concepts]. A concept that has only one kind of label is left out."""
    ranks = torch.tensor(rankdata(scores.numpy(), axis=0)).double()
    positives = labels.sum(dim=0).double()
    wins = (ranks * labels).sum(dim=0) - positives * (positives + 1) / 2
    pairs = positives * (len(labels) - positives)
    return float((wins / pairs)[pairs > 0].mean())


def effective_concepts(model: Bottleneck, embeddings: Tensor, nec: int) -> Tensor:
    """[images, nec], padded with -1."""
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
    rivals: Tensor | None = None,
) -> dict[str, float]:
    images, classes, hits = examples.embeddings, examples.classes, right(model, examples)
    sets = effective_concepts(model, images, nec)
    controlled = {name: LOSSES[name] for name in alpha}
    losses = set_losses(sets, texts, images, classes, pools, controlled, rivals)
    passes = {f"pass_{name}": losses[name] <= level for name, level in alpha.items()}
    same_phrase = (texts @ pools.texts.T > 1 - 1e-4).float()
    in_pool = (pools.mask.float() @ same_phrase.T > 0)[classes[:, None], sets]
    found = {"cca": torch.stack([hits, *passes.values()]).all(dim=0), "accuracy": hits, **passes}
    found |= {"set_size": (sets >= 0).sum(dim=1), "share_in_pool": in_pool[sets >= 0]}
    return {name: float(values.double().mean()) for name, values in found.items()}
