"""The sparse last layer, at a given number of effective concepts (NEC)."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.elastic_net import elastic_net_path

ZERO = 1e-5  # a weight of at most this size does not count


def nec(weight: Tensor) -> float:
    """The mean number of concepts that a class uses, for a last layer [L, K]."""
    return int((weight.abs() > ZERO).sum()) / len(weight)


def prune(layer: Linear, target: int) -> Linear:
    """Keep the `target` x L largest weights."""
    flat = layer.weight.flatten()
    largest = flat.abs().topk(min(target * len(layer.weight), len(flat))).indices
    kept = torch.zeros_like(flat).scatter(0, largest, flat[largest])
    return replace(layer, weight=kept.view_as(layer.weight))


def sparse_bottlenecks(
    g: Linear, examples: Examples, targets: Sequence[int]
) -> dict[int, Bottleneck]:
    """Freeze g, and fit a last layer for each NEC in `targets`.

    Each is the first layer on the path with that many weights, pruned to the exact count. If the
    path never gets so dense, its last layer stands in: `nec` gives the count that it reached.
    """
    scaler = Scaler.of(g(examples.embeddings))
    found: dict[int, Linear] = {}
    concepts = scaler(g(examples.embeddings))
    for layer in elastic_net_path(concepts, examples.classes, examples.class_count):
        found |= {t: prune(layer, t) for t in targets if t not in found and nec(layer.weight) >= t}
        if len(found) == len(set(targets)):
            break
    return {target: Bottleneck(g, scaler, found.get(target, layer)) for target in targets}
