"""The sparse last layer, at a given number of effective concepts (NEC)."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.elastic_net import elastic_net_path
from ulcbm_lib.method.schedule import CPU

ZERO = 1e-5  # a weight of at most this size does not count
COPY_RIDGE = 0.05  # keeps the regression on near-copies from large weights of opposite signs


def nec(weight: Tensor) -> float:
    """The mean number of concepts that a class uses, for a last layer [L, K]."""
    return int((weight.abs() > ZERO).sum()) / len(weight)


def prune(layer: Linear, target: int, inputs: Tensor) -> Linear:
    """Keep `target` x L weights, and let them take over what the others added to each logit.

    The elastic net spreads a class's weight evenly over concepts that are copies of each other.
    Cutting by size alone would then empty whole classes. So each class's largest weight stays, and
    any other ranks by its size plus that of the smaller ones in its class. The cut part is
    regressed on the kept `inputs` [N, K].
    """
    sizes, order = layer.weight.abs().sort(dim=1, stable=True)
    sizes[:, -1].masked_fill_(sizes[:, -1] > 0, torch.inf)
    rank = torch.zeros_like(sizes).scatter(1, order, sizes.cumsum(dim=1)).flatten()
    best = rank.topk(min(target * len(sizes), int(rank.count_nonzero()))).indices
    kept = torch.zeros_like(rank, dtype=torch.bool).scatter(0, best, True).view_as(sizes)
    weight = layer.weight * kept
    for row, own, lost in zip(weight, kept, (layer.weight - weight) @ inputs.T, strict=True):
        columns = inputs[:, own]
        gram = columns.T @ columns + COPY_RIDGE * len(inputs) * torch.eye(columns.shape[1])
        row[own] += torch.linalg.solve(gram, lost @ columns)
    return replace(layer, weight=weight)


def sparse_bottlenecks(
    g: Linear, examples: Examples, targets: Sequence[int], device: torch.device = CPU
) -> dict[int, Bottleneck]:
    """Freeze g, and fit a last layer for each NEC in `targets`.

    Each is the first layer on the path with that many weights and one for every class, pruned to
    the exact count. If there is none, the last layer stands in: `nec` gives the count it reached.
    """
    logits = g(examples.embeddings)
    scaler = Scaler.of(logits)
    concepts = scaler(logits)
    path = elastic_net_path(concepts.to(device), examples.classes.to(device), examples.class_count)
    found: dict[int, Linear] = {}
    for layer in (layer.to(CPU) for layer in path):
        if layer.weight[examples.classes.unique()].any(dim=1).all():  # small classes come late
            found |= {t: layer for t in targets if t not in found and nec(layer.weight) >= t}
        if len(found) == len(set(targets)):
            break
    return {t: Bottleneck(g, scaler, prune(found.get(t, layer), t, concepts)) for t in targets}
