"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Sequence
from torch import Tensor
from ulcbm_lib.method.bottleneck import Bottleneck
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.bottleneck import Scaler
from ulcbm_lib.method.elastic_net import elastic_net_path
from ulcbm_lib.method.elastic_net import prune
import torch


ZERO = 1e-5  # a weight of at most this size does not count


def nec(weight: Tensor) -> float:
    return int((weight.abs() > ZERO).sum()) / len(weight)


def sparse_bottlenecks(
    g: Linear, examples: Examples, targets: Sequence[int], device: torch.device | str = "cpu"
) -> dict[int, Bottleneck]:
    """A model for each NEC in `targets`. One that is out of reach gets the densest layer."""
    scaler = Scaler.of(logits := g(examples.embeddings))
    concepts, classes = scaler(logits), examples.classes
    found: dict[int, Linear] = {}
    for layer in elastic_net_path(concepts.to(device), classes.to(device), examples.class_count):
        if layer.weight[classes.unique()].any(dim=1).all():
            found |= {t: layer for t in targets if t not in found and nec(layer.weight) >= t}
        if len(found) == len(set(targets)):
            break
    return {t: Bottleneck(g, scaler, prune(found.get(t, layer), t, concepts)) for t in targets}
