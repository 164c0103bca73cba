"""Multinomial logistic regression with an elastic-net penalty, by proximal Newton steps.

A class's concepts are nearly collinear. First-order methods then come close to the best objective
long before they find which weights are zero, and the count of those is what we report.

Shapes: N images, K inputs, L classes, w weights in a class's working set.
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ulcbm_lib.method.bottleneck import Linear

L1_SHARE = 0.99
PATH_RATIO, PATH_LENGTH, MAX_RIDGE_RATIO = 0.6, 12, 50
TOLERANCE, MAX_STEPS = 0.03, 30
NEWCOMERS = 8  # zero weights of each class that may move in one step
ADMM_STEPS, ADMM_WEIGHT = 40, 0.03


@torch.no_grad()
def elastic_net(inputs: Tensor, classes: Tensor, start: Linear, l1: float, l2: float) -> Linear:
    """Minimise mean cross-entropy + l1 |W|_1 + l2/2 |W|^2. The bias has no penalty.

    It stops when no weight's subgradient is further than TOLERANCE x l1 from zero.
    """
    design = torch.cat([inputs.T, inputs.new_ones(1, len(inputs))])  # [K + 1, N]
    truth = one_hot(classes, len(start.bias)).float().T
    penalised = torch.cat([inputs.new_ones(inputs.shape[1]), inputs.new_zeros(1)])
    lasso, ridge = l1 * penalised, l2 * penalised

    def objective(weight: Tensor, logits: Tensor) -> float:
        losses = -(logits.log_softmax(dim=0) * truth).sum(dim=0)
        penalties = weight.abs() @ lasso + weight.square() @ ridge / 2
        return float(losses.cpu().double().mean() + penalties.cpu().double().sum())

    weight = torch.cat([start.weight, start.bias[:, None]], dim=1)
    logits = weight @ design
    for _ in range(MAX_STEPS):
        p = logits.softmax(dim=0)
        gradient = (p - truth) @ design.T / len(inputs) + ridge * weight
        excess = torch.where(
            weight != 0, (gradient + lasso * weight.sign()).abs(), gradient.abs() - lasso
        )
        if excess.max() <= TOLERANCE * l1:
            break
        held = (weight != 0) | (penalised == 0)
        width = min(int(held.sum(dim=1).max()) + NEWCOMERS, len(design))
        working = excess.masked_fill(held, torch.inf).topk(width).indices  # [L, w]
        rows = design.index_select(0, working.flatten()).unflatten(0, working.shape)  # [L, w, N]
        root = (p * (1 - p) / len(inputs)).clamp(min=1e-20).sqrt()
        rows.mul_(root[:, None])
        hessian = rows @ rows.mT + torch.diag_embed(ridge[working])  # one block a class
        move = _newton_step(
            hessian, gradient.gather(1, working), weight.gather(1, working), lasso[working]
        )
        shift, before = (move[:, None] @ rows)[:, 0] / root, objective(weight, logits)
        move = torch.zeros_like(weight).scatter(1, working, move)
        for step in (0.5**halvings for halvings in range(10)):
            if objective(weight + step * move, logits + step * shift) < before:
                weight, logits = weight + step * move, logits + step * shift
                break
        else:  # at the limit of float32
            break
    return Linear(weight[:, :-1], weight[:, -1])


def elastic_net_path(inputs: Tensor, classes: Tensor, class_count: int) -> Iterator[Linear]:
    """Ever denser last layers for standardised `inputs` [N, K], each warm-started.

    The penalty falls to about 1/500 of the one that zeroes every weight. Once the classes are
    separated, a lower one adds few weights. So after each step that adds under a tenth, the ridge
    term's share grows too, which spreads each weight over similar inputs.
    """
    truth = one_hot(classes, class_count).float()
    prior = truth.mean(dim=0).clamp(min=1e-6)
    layer = Linear(inputs.new_zeros(class_count, inputs.shape[1]), prior.log())
    largest = float(((prior - truth).T @ inputs).abs().max()) / len(inputs)
    ridge_ratio = (1 - L1_SHARE) / L1_SHARE
    for step in range(1, 2 * PATH_LENGTH + 1):
        l1, before = largest * PATH_RATIO ** min(step, PATH_LENGTH), layer.weight.count_nonzero()
        layer = elastic_net(inputs, classes, layer, l1, l1 * ridge_ratio)
        yield layer
        if layer.weight.count_nonzero() < 1.1 * before:
            ridge_ratio = min(3 * ridge_ratio, MAX_RIDGE_RATIO)


def _newton_step(hessian: Tensor, gradient: Tensor, weight: Tensor, lasso: Tensor) -> Tensor:
    """The move [L, w] that minimises each class's quadratic model plus its L1 term, by ADMM."""
    rho = ADMM_WEIGHT * hessian.diagonal(dim1=1, dim2=2).mean(dim=1, keepdim=True) + 1e-12
    inverse = torch.linalg.inv(hessian + torch.diag_embed(rho.expand_as(weight)))
    # Rows are [L, 1, w]. The sparse iterate is `dense - dual`.
    pull, start, slope = rho[..., None] * inverse, weight[:, None], (gradient / rho)[:, None]
    high = (lasso / rho)[:, None]
    low, anchor = -high, start - (start + slope) @ pull
    dual = (-slope).clamp(low, high)
    dense = start + dual
    for _ in range(ADMM_STEPS):
        dense = torch.baddbmm(anchor + dual, dense.sub(dual, alpha=2), pull)
        dual = dense.clamp(low, high)
    return (dense - dual)[:, 0] - weight
