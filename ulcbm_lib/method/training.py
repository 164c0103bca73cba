"""Equation 5, and the concept layer alone. Each function trains a list of tasks side by side.

Shapes: T tasks, B images a batch, K concepts, L classes.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.stack import Stack, Task, stacks

HEAD_RATE = 10  # h has fewer inputs than g and larger weights, so it takes longer steps


def train_jointly(tasks: Sequence[Task], gamma_1: float, beta: float) -> list[Bottleneck]:
    """Equation 5: minimise L_C + gamma_1 L_Y + gamma_2 R_beta over g and h together.

    L_C is the mean over images and concepts. Adam takes the smooth terms. The L1 term is a
    proximal step of Adam's own size for each weight, so weights reach zero.
    """
    return [model for stack in stacks(tasks) for model in _jointly(stack, gamma_1, beta)]


def train_concept_layers(tasks: Sequence[Task], balanced: bool = False) -> list[Linear]:
    """g alone, by binary cross-entropy. `balanced` weighs up the positives, as VLG-CBM does."""
    layers: list[Linear] = []
    for stack in stacks(tasks):
        odds = stack.padded([_odds_against(task.labels) for task in stack.tasks])
        rate = stack.schedule.learning_rate
        optimiser = torch.optim.Adam([stack.weight, stack.bias], lr=rate, fused=True)
        for batch in stack.schedule.run(optimiser, stack.batches):
            logits = stack.logits(batch)
            logits.backward(_concept_gradient(stack, batch, logits, odds if balanced else None))
            optimiser.step()
        layers += stack.concept_layers()
    return layers


def random_concept_layer(examples: Examples, concepts: int, seed: int) -> Linear:
    """An untrained g: random directions in the standardised embedding."""
    generator, embeddings = torch.Generator().manual_seed(seed), examples.embeddings
    weight = (
        torch.randn(concepts, embeddings.shape[1], generator=generator) / embeddings.shape[1] ** 0.5
    )
    return Scaler.of(embeddings).before(Linear(weight, torch.zeros(concepts)))


def _jointly(stack: Stack, gamma_1: float, beta: float) -> Iterator[Bottleneck]:
    schedule, (count, _, width) = stack.schedule, stack.weight.shape
    shape, device = (count, stack.tasks[0].examples.class_count), schedule.device
    weight = torch.zeros(*shape, width, device=device, requires_grad=True)
    bias = torch.zeros(*shape, 1, device=device, requires_grad=True)
    gamma_2 = torch.tensor([task.gamma_2 for task in stack.tasks]).view(-1, 1, 1).to(device)
    optimiser = torch.optim.Adam([stack.weight, stack.bias], lr=schedule.learning_rate, fused=True)
    optimiser.add_param_group({"params": [weight, bias], "lr": HEAD_RATE * schedule.learning_rate})
    for batch in schedule.run(optimiser, stack.batches):
        logits = stack.logits(batch)
        # Standardised as in batch normalisation, or g could grow to undo the penalty on h.
        centred = logits - stack.per_image @ logits
        scale = (stack.per_image @ (centred * centred) + 1e-4).rsqrt()
        class_logits = torch.baddbmm(bias, weight * scale, centred.mT)  # [T, L, B]
        losses = cross_entropy(class_logits, stack.classes[batch], reduction="none")
        loss_y = (losses * stack.per_image[:, 0]).sum()
        ridge = (1 - beta) / 2 * (gamma_2 * weight * weight).sum()
        torch.autograd.backward(
            [logits, gamma_1 * loss_y + ridge], [_concept_gradient(stack, batch, logits), None]
        )
        optimiser.step()
        _shrink(weight, optimiser, gamma_2 * beta)
    heads = zip(weight.detach().cpu(), bias.detach().cpu(), strict=True)
    for task, g, (own, shift) in zip(stack.tasks, stack.concept_layers(), heads, strict=True):
        h = Linear(own[:, : len(g.bias)].contiguous(), shift[:, 0])
        yield Bottleneck(g, Scaler.of(g(task.examples.embeddings)), h)


@torch.no_grad()
def _concept_gradient(
    stack: Stack, batch: Tensor, logits: Tensor, odds: Tensor | None = None
) -> Tensor:
    """Of L_C, with respect to the logits. The loss's own value is slow, and nothing reads it."""
    labels = stack.labels.index_select(0, batch.flatten()).view_as(logits).float()
    errors = logits.sigmoid().sub_(labels)
    if odds is not None:
        errors.mul_(labels.mul_(odds - 1).add_(1))
    return errors.mul_(stack.per_image.mT).mul_(stack.per_concept)


def _odds_against(labels: Tensor) -> Tensor:
    positives = labels.sum(dim=0).clamp(min=1)
    return ((len(labels) - positives) / positives).clamp(min=1)


@torch.no_grad()
def _shrink(weight: Tensor, optimiser: torch.optim.Adam, penalty: Tensor) -> None:
    """Soft-threshold the weights of the optimiser's last group."""
    group, state = optimiser.param_groups[-1], optimiser.state[weight]
    second_moment = state["exp_avg_sq"] / (1 - group["betas"][1] ** state["step"])
    bound = penalty * group["lr"] / (second_moment.sqrt() + group["eps"])
    weight.sub_(weight.clamp(-bound, bound))
