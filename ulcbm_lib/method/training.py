"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.fitting import Schedule, fit
from ulcbm_lib.tensors import QuickLinear, as_labels, binary_cross_entropy

BETA = 0.99


def joint_loss(
    g: nn.Linear, h: nn.Linear, batch: Sequence[Tensor], gamma_1: float, gamma_2: float
) -> Tensor:
    features, labels, classes = batch
    logits = g(features)  # [images, concepts]
    standardised = F.batch_norm(logits, None, None, training=True, eps=1e-4)
    loss_c = binary_cross_entropy(logits[: len(labels)], labels) if len(labels) else 0
    loss_y = F.cross_entropy(h(standardised), classes)
    return loss_c + gamma_1 * loss_y + gamma_2 * (1 - BETA) / 2 * h.weight.square().sum()


@torch.no_grad()
def proximal_step(weight: Tensor, optimiser: torch.optim.Adam, penalty: float) -> None:
    group = optimiser.param_groups[-1]
    state = optimiser.state[weight]
    second_moment = state["exp_avg_sq"] / (1 - group["betas"][1] ** state["step"])
    bound = penalty * group["lr"] / (second_moment.sqrt() + group["eps"])
    weight -= weight.clamp(-bound, bound)


def start(
    examples: Examples, labels: ArrayLike, schedule: Schedule, extra: Examples | None = None
) -> tuple[nn.Linear, Scaler, list[Tensor]]:
    """A new g, the scaler of its input, and the features, labels and classes on the device."""
    targets = as_labels(labels).float()
    scaler = Scaler.of(examples.embeddings)
    if len(targets) != len(examples.classes):
        raise InputError("The labels and the examples differ in number. Give a row an image.")
    g = QuickLinear(len(scaler.mean), targets.shape[1])
    g.load_state_dict({"weight": 0 * g.weight, "bias": targets.mean(dim=0).logit(eps=1e-4)})
    everything = examples + extra
    tensors = scaler(everything.embeddings), targets, everything.classes
    return g.to(schedule.device), scaler, [tensor.to(schedule.device) for tensor in tensors]


def train_jointly(
    examples: Examples,
    labels: ArrayLike,
    schedule: Schedule,
    gamma_2: float = 1e-4,
    gamma_1: float = 0.1,
    extra: Examples | None = None,
) -> Bottleneck:
    """Both layers by Equation 5. `labels` are [images, concepts]."""
    g, scaler, (features, targets, classes) = start(examples, labels, schedule, extra)
    h = QuickLinear(g.out_features, examples.class_count)
    h.load_state_dict({"weight": 0 * h.weight, "bias": 0 * h.bias})
    h.to(schedule.device)
    optimiser = torch.optim.Adam(g.parameters(), schedule.learning_rate, fused=True)
    optimiser.add_param_group({"params": h.parameters(), "lr": 10 * schedule.learning_rate})
    optimiser.register_step_post_hook(lambda *_: proximal_step(h.weight, optimiser, gamma_2 * BETA))

    def loss(batch: Tensor) -> Tensor:
        labelled = batch[batch < len(targets)]
        rows = torch.cat([labelled, batch[batch >= len(targets)]])
        return joint_loss(
            g, h, [features[rows], targets[labelled], classes[rows]], gamma_1, gamma_2
        )

    fit(optimiser, loss, schedule.batches(len(classes)))
    trained = scaler.before(g)
    logits = trained((examples + extra).embeddings)
    return Bottleneck(trained, Scaler.of(logits), Linear(h.weight, h.bias).to("cpu"))


def train_concept_layer(
    examples: Examples,
    labels: ArrayLike,
    schedule: Schedule,
    balanced: float = 0,
    extra: Examples | None = None,
) -> Linear:
    """The concept layer alone. At `balanced=1`, a concept's yes and no weigh the same."""
    g, scaler, (features, known, classes) = start(examples, labels, schedule, extra)
    members = F.one_hot(classes[: len(known)], examples.class_count).float().T
    shares = F.normalize(members, p=1, dim=1) @ known  # [classes, concepts]
    targets = torch.cat([known, shares[classes[len(known) :]]])
    positives = targets.sum(dim=0).clamp(min=1)
    odds = balanced * (len(targets) - positives).clamp(min=1) / positives if balanced else None

    def loss(batch: Tensor) -> Tensor:
        logits = g(features[batch])
        return binary_cross_entropy(logits, targets[batch], odds)

    optimiser = torch.optim.Adam(g.parameters(), schedule.learning_rate, fused=True)
    fit(optimiser, loss, schedule.batches(len(targets)))
    return scaler.before(g)
