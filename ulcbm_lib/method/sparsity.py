"""The sparse last layer: an elastic-net path, and the number of effective concepts (NEC)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot, softshrink

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler

L1_SHARE = 0.99
ZERO = 1e-5  # a weight of at most this size does not count
PATH_RATIO, PATH_LENGTH = 0.6, 24
TOLERANCE, MAX_STEPS = 0.05, 300


def nec(weight: Tensor) -> float:
    """The mean number of concepts that a class uses, for a last layer [L, K]."""
    return int((weight.abs() > ZERO).sum()) / len(weight)


def prune(layer: Linear, target: int) -> Linear:
    """Keep the `target` x L largest weights."""
    flat = layer.weight.flatten()
    largest = flat.abs().topk(min(target * len(layer.weight), len(flat))).indices
    kept = torch.zeros_like(flat).scatter(0, largest, flat[largest])
    return replace(layer, weight=kept.view_as(layer.weight))


@torch.no_grad()
def elastic_net(
    inputs: Tensor,
    classes: Tensor,
    start: Linear,
    penalty: float,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
) -> Linear:
    """Minimise mean cross-entropy + penalty R_0.99(W), by accelerated proximal gradient.

    It stops when no weight's proximal gradient is above `tolerance` times the penalty. The step
    size adapts by backtracking, and the momentum restarts whenever it points uphill.
    """
    design = torch.cat([inputs, torch.ones(len(inputs), 1)], dim=1)
    truth = one_hot(classes, len(start.bias)).float()
    current = torch.cat([start.weight, start.bias[:, None]], dim=1)
    logits = design @ current.T
    ahead, ahead_logits, age, step = current, logits, 0, 1.0
    for _ in range(max_steps):
        log_p = ahead_logits.log_softmax(dim=1)
        p = log_p.exp()
        gradient = (p - truth).T @ design / len(design)
        step *= 1.25
        while True:
            moved = ahead - step * gradient
            moved[:, :-1] = softshrink(moved[:, :-1], step * penalty * L1_SHARE) / (
                1 + step * penalty * (1 - L1_SHARE)
            )
            move, moved_logits = moved - ahead, design @ moved.T
            shift = moved_logits - ahead_logits
            curvature = (p * (shift - (p * shift).sum(dim=1, keepdim=True)).square()).sum() / len(
                design
            )
            if curvature * step <= move.square().sum() and shift.abs().max() <= 2 or step < 1e-8:
                break
            step /= 2
        age = 0 if (move * (moved - current)).sum() < 0 else age + 1
        momentum = age / (age + 3)
        ahead = moved + momentum * (moved - current)
        ahead_logits = moved_logits + momentum * (moved_logits - logits)
        current, logits = moved, moved_logits
        if move.abs().max() / step <= tolerance * penalty:
            break
    return Linear(current[:, :-1], current[:, -1])


def elastic_net_path(inputs: Tensor, classes: Tensor, class_count: int) -> Iterator[Linear]:
    """Ever denser last layers for standardised `inputs` [N, K], each warm-started."""
    truth = one_hot(classes, class_count).float()
    prior = truth.mean(dim=0).clamp(min=1e-6)
    layer = Linear(torch.zeros(class_count, inputs.shape[1]), prior.log())
    penalty = (
        float(((prior - truth).T @ inputs).abs().max()) / len(inputs) / L1_SHARE
    )  # all weights zero
    for _ in range(PATH_LENGTH):
        penalty *= PATH_RATIO
        layer = elastic_net(inputs, classes, layer, penalty)
        yield layer


def sparse_bottlenecks(
    g: Linear, examples: Examples, targets: Sequence[int]
) -> dict[int, Bottleneck]:
    """Freeze g, and fit a last layer for each NEC in `targets`.

    Each is the first layer on the path with that many weights, pruned to the exact count. If the
    path never gets so dense, its last layer stands in: `nec` gives the count that it reached.
    """
    scaler = Scaler.of(g(examples.embeddings))
    found: dict[int, Linear] = {}
    for layer in elastic_net_path(
        scaler(g(examples.embeddings)), examples.classes, examples.class_count
    ):
        found |= {t: prune(layer, t) for t in targets if t not in found and nec(layer.weight) >= t}
        if len(found) == len(set(targets)):
            break
    return {target: Bottleneck(g, scaler, found.get(target, layer)) for target in targets}
