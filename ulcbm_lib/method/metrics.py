"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import ArrayLike
from scipy import stats
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples
from ulcbm_lib.method.losses import LOSSES, Pools, set_losses
from ulcbm_lib.method.sparsity import ZERO
from ulcbm_lib.tensors import as_labels, as_tensor


def right(model: Any, examples: Examples) -> Tensor:
    probabilities = torch.as_tensor(model.probabilities(examples.embeddings))
    return probabilities.argmax(dim=1) == examples.classes


def accuracy(model: Any, examples: Examples) -> float:
    """The share of `examples` whose class the model predicts."""
    return float(right(model, examples).double().mean())


def worst_class_accuracy(model: Any, examples: Examples) -> float:
    hits = right(model, examples).double()
    classes = examples.classes
    return min(float(hits[classes == label].mean()) for label in classes.unique())


def concept_auc(scores: Tensor, labels: Tensor) -> float:
    """Of [images, concepts]. A concept that has only one kind of label is left out."""
    ranks = torch.tensor(stats.rankdata(scores.numpy(), axis=0)).double()
    positives = labels.sum(dim=0).double()
    wins = (ranks * labels).sum(dim=0) - positives * (positives + 1) / 2
    pairs = positives * (len(labels) - positives)
    return float((wins / pairs)[pairs > 0].mean())


def top_concepts(model: Bottleneck, logits: Tensor, nec: int) -> Tensor:
    """`logits` are what the model's concept layer gives."""
    return logits.topk(min(nec, logits.shape[1])).indices


def positive_terms(model: Bottleneck, logits: Tensor, nec: int) -> Tensor:
    """[images, nec], padded with -1."""
    concepts = model.scaler(logits)
    weights = model.h.weight[model.h(concepts).argmax(dim=1)]
    best = (concepts * weights * (weights > ZERO)).topk(min(nec, weights.shape[1]))
    return best.indices.masked_fill(best.values <= 0, -1)


SETS = {"top-concepts": top_concepts, "positive-terms": positive_terms}


def compliance(
    sets: ArrayLike,
    texts: ArrayLike,
    hits: ArrayLike,
    examples: Examples,
    pools: Pools,
    alpha: Mapping[str, float],
    rivals: Tensor | None = None,
) -> dict[str, Tensor]:
    """CCA and its parts, for each image. Its row of `sets` names rows of `texts`, or is -1."""
    sets = as_tensor(sets, torch.long)
    texts = as_tensor(texts, torch.float32)
    hits = as_labels(hits).bool()
    controlled = {name: LOSSES[name] for name in alpha}
    classes = examples.classes
    losses = set_losses(sets, texts, examples.embeddings, classes, pools, controlled, rivals)
    passes = {f"pass_{name}": losses[name] <= level for name, level in alpha.items()}
    same_phrase = (texts @ pools.texts.T > 1 - 1e-4).float()
    in_pool = (pools.mask.float() @ same_phrase.T > 0)[classes[:, None], sets] & (sets >= 0)
    sizes = (sets >= 0).sum(dim=1)
    found = {"cca": torch.stack([hits, *passes.values()]).all(dim=0), "accuracy": hits, **passes}
    return found | {"set_size": sizes, "share_in_pool": in_pool.sum(dim=1) / sizes.clamp(min=1)}
