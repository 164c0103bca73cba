"""Exported from notebooks/appendix/sparse_layer.ipynb. Edit the cells there."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.tensors import product


def newton_step(hessian: Tensor, gradient: Tensor, weight: Tensor, lasso: Tensor) -> Tensor:
    """The move [classes, w], given a Hessian [classes, w, w]."""
    rho = 0.03 * hessian.diagonal(dim1=1, dim2=2).mean(dim=1, keepdim=True) + 1e-12
    root = torch.linalg.cholesky(hessian + torch.diag_embed(rho.expand_as(weight)))
    inverse = torch.cholesky_inverse(root).mT  # the same matrix, in a quicker order
    pull = rho[..., None] * inverse
    start = weight[:, None]
    slope = (gradient / rho)[:, None]
    high = (lasso / rho)[:, None]
    low = -high
    anchor = start - (start + slope) @ pull
    dual = (-slope).clamp(low, high)
    dense = start + dual
    for _ in range(40):
        dense = torch.baddbmm(anchor + dual, dense.sub(dual, alpha=2), pull)
        dual = dense.clamp(low, high)
    return (dense - dual)[:, 0] - weight


SAMPLE = 256


def weighted_rows(design: Tensor, working: Tensor, curvature: Tensor) -> Tensor:
    """[classes, w, images], whose product with itself is each class's Hessian."""
    if design.shape[1] <= 2 * SAMPLE:
        return design[working].mul_(curvature.sqrt()[:, None])
    running = curvature.cumsum(dim=1)
    each = running[:, -1:] / SAMPLE
    images = torch.searchsorted(running, each * (torch.arange(SAMPLE).to(running) + 0.5))
    places = working[:, :, None] * design.shape[1] + images[:, None]
    rows = design.flatten().index_select(0, places.flatten())
    return rows.view_as(places).mul_(each.sqrt()[:, None])


GROUP = 16  # classes
GROWTH, SPARE = 1.25, 8  # a group works on this multiple of its weights, and so many more


def direction(
    design: Tensor, p: Tensor, weight: Tensor, gradient: Tensor, lasso: Tensor, ridge: Tensor
) -> tuple[Tensor, Tensor]:
    """The move of the weights, and that of the logits."""
    excess = (gradient + lasso * weight.sign()).abs() - lasso * (weight == 0)
    held = weight != 0
    held[:, -1] = True  # the bias
    curvature = (p * (1 - p) / design.shape[1]).clamp(min=1e-20)
    move = torch.zeros_like(weight)
    logits = torch.zeros_like(p)
    for group in held.sum(dim=1).argsort(stable=True).split(GROUP):
        width = min(int(GROWTH * held[group].sum(dim=1).max()) + SPARE, len(design))
        working = excess[group].masked_fill(held[group], torch.inf).topk(width).indices
        rows = weighted_rows(design, working, curvature[group])
        hessian = 2 * rows @ rows.mT + torch.diag_embed(ridge[working])
        places = group[:, None], working
        step = newton_step(hessian, gradient[places], weight[places], lasso[working])
        move[places] = step
        logits[group] = F.embedding_bag(working, design, mode="sum", per_sample_weights=step)
    return move, logits


def objective(classes: Tensor, lasso: Tensor, ridge: Tensor, point: list[Tensor]) -> float:
    weight, logits = point  # the logits are [classes, images]
    losses = -logits.log_softmax(dim=0).gather(0, classes[None])
    penalties = weight.abs() @ lasso + weight.square() @ ridge / 2
    return float(losses.cpu().double().mean() + penalties.cpu().double().sum())


def descend(
    value_of: Callable[..., float], before: float, point: list[Tensor], moves: tuple[Tensor, ...]
) -> tuple[list[Tensor], float] | None:
    """The end of the longest of six steps that gets below `before`, and its value."""
    for step in (0.5**halvings for halvings in range(6)):
        moved = [old.add(move, alpha=step) for old, move in zip(point, moves, strict=True)]
        if (value := value_of(moved)) < before:
            return moved, value
    return None


TOLERANCE, MOST_STEPS = 5e-5, 50


def minimise(value_of: Callable[..., float], moves_at: Any, point: list[Tensor]) -> list[Tensor]:
    value = value_of(point)
    ahead = point
    streak = 0
    for _ in range(MOST_STEPS):
        last = point
        before = value
        point, value = descend(value_of, value, ahead, moves_at(*ahead)) or (point, value)
        if before - value > TOLERANCE * before:
            momentum = streak / (streak + 3)
            streak = streak + 1
            ahead = [new.lerp(old, -momentum) for new, old in zip(point, last, strict=True)]
        elif streak > 1:
            ahead = point
            streak = 0
        else:
            break
    return point


@torch.no_grad()
def elastic_net(inputs: Tensor, classes: Tensor, start: Linear, l1: float, l2: float) -> Linear:
    design = torch.cat([inputs.T, inputs.new_ones(1, len(inputs))])  # [concepts + 1, images]
    truth = F.one_hot(classes, len(start.bias)).float().T.contiguous()
    penalised = torch.cat([inputs.new_ones(inputs.shape[1]), inputs.new_zeros(1)])
    lasso = l1 * penalised
    ridge = l2 * penalised

    def moves_at(weight: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        p = logits.softmax(dim=0)
        gradient = product(p - truth, design) / len(inputs) + ridge * weight
        return direction(design, p, weight, gradient, lasso, ridge)

    first = torch.cat([start.weight, start.bias[:, None]], dim=1)
    value_of = partial(objective, classes, lasso, ridge)
    weight, _ = minimise(value_of, moves_at, [first, first @ design])
    return Linear(weight[:, :-1], weight[:, -1])


L1_SHARE = 0.99


def elastic_net_path(inputs: Tensor, classes: Tensor, class_count: int) -> Iterator[Linear]:
    """Ever denser layers for standardised `inputs`, on the CPU."""
    truth = F.one_hot(classes, class_count).float()
    prior = truth.mean(dim=0).clamp(min=1e-6)
    ridge_ratio = (1 - L1_SHARE) / L1_SHARE
    layer = Linear(inputs.new_zeros(class_count, inputs.shape[1]), prior.log())
    largest = float(((prior - truth).T @ inputs).abs().max()) / len(inputs)
    for step in range(1, 25):
        l1 = largest * 0.6 ** min(step, 12)
        before = layer.weight.count_nonzero()
        layer = elastic_net(inputs, classes, layer, l1, l1 * ridge_ratio)
        yield layer.to("cpu")
        if layer.weight.count_nonzero() < 1.1 * before:
            ridge_ratio = min(3 * ridge_ratio, 50)


def prune(layer: Linear, target: int, inputs: Tensor) -> Linear:
    """Keep `target` weights a class, on average."""
    sizes, order = layer.weight.abs().sort(dim=1, stable=True)
    sizes[:, -1].masked_fill_(sizes[:, -1] > 0, torch.inf)
    rank = torch.zeros_like(sizes).scatter(1, order, sizes.cumsum(dim=1)).flatten()
    best = rank.topk(min(target * len(sizes), int(rank.count_nonzero()))).indices
    kept = torch.zeros_like(rank, dtype=torch.bool).scatter(0, best, True).view_as(sizes)
    weight = layer.weight * kept
    for row, own, lost in zip(weight, kept, (layer.weight - weight) @ inputs.T, strict=True):
        rows = inputs.T.index_select(0, own.nonzero()[:, 0])
        gram = rows @ rows.T + 0.05 * len(inputs) * torch.eye(len(rows))
        row[own] += torch.linalg.solve(gram, rows @ lost)
    return Linear(weight, layer.bias)
