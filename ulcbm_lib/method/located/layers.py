"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from dataclasses import dataclass
from dataclasses import replace
from torch import Tensor
from typing import Any
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.located.colours import NAMES
from ulcbm_lib.method.located.maps import View
from ulcbm_lib.method.located.model import Reader
from ulcbm_lib.method.located.model import by_part
from ulcbm_lib.method.located.model import colour_shares
from ulcbm_lib.method.located.model import colour_term
from ulcbm_lib.method.located.phrases import colour_masks
from ulcbm_lib.method.located.verdicts import OUTCOMES
from ulcbm_lib.method.located.verdicts import Task
from ulcbm_lib.method.located.verdicts import UNVERIFIED
from ulcbm_lib.method.located.verdicts import Verdicts
from ulcbm_lib.method.located.verdicts import judge
from ulcbm_lib.method.located.verdicts import labels_for
from ulcbm_lib.method.located.verdicts import unverified
import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Design:
    level: float = 3.8  # the score at which a class has a part
    detector: bool = True  # without which every concept is read from the whole image
    altered: bool = True
    features: float = 1  # the weight of DINOv2's features in a reader
    colours: float = 1  # and that of the swatches
    shared: float = 1  # and that of what concepts with the same word share


def minimise(loss: Any, *weights: Tensor, steps: int = 50) -> None:
    tensors = [tensor.requires_grad_() for tensor in weights]
    optimiser = torch.optim.LBFGS(
        tensors, max_iter=steps, history_size=8, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(closure)
    for tensor in tensors:
        tensor.requires_grad_(False)


PENALTY = 0.4


def scaled(view: View, design: Design) -> tuple[Tensor, Tensor, Tensor]:
    """The features with each part's mean taken off, and both kinds brought to length 1."""
    weights = F.normalize(view.seen, p=1, dim=0)[..., None]
    centre = (weights * view.features).sum(dim=0)
    features, scales = view.features - centre, []
    for kind, wanted in zip(
        features.tensor_split([-len(NAMES)], dim=2), (design.features, design.colours), strict=True
    ):
        length = (weights[..., 0] * kind.norm(dim=2)).sum(dim=0).clamp(min=0.05)
        scales.append((wanted / length)[:, None].expand(-1, kind.shape[2]))
    scale = torch.cat(scales, dim=1)
    return features.mul_(scale), centre, scale


def train_reader(
    task: Task, view: View, classes: Tensor, answers: Tensor, design: Design
) -> tuple[Reader, Verdicts]:
    verdicts, masks = (
        judge(task, view, classes, answers),
        torch.stack(list(map(colour_masks, task.phrases))),
    )
    stays = unverified(task, verdicts)
    doubtful, outcomes = (
        stays.any(dim=0),
        verdicts.outcomes.masked_fill(stays, OUTCOMES.index("unverified")),
    )
    part, needed = (
        verdicts.part.masked_fill(doubtful, view.seen.shape[1] - 1),
        verdicts.needed * ~doubtful,
    )
    shares = colour_shares(view, part, masks)
    labels, weights = labels_for(task, verdicts, shares, classes, answers)
    labels = labels.where(~doubtful, stays[classes])
    weights = (
        weights.masked_fill(doubtful, 1) * view.seen[:, part] * class_weights(classes)[:, None]
    )
    words = sorted({word for phrase in task.phrases for word in phrase.words})
    uses = torch.tensor(
        [[design.shared * (w in p.words) for w in words] for p in task.phrases]
    ).float()
    (features, centre, scale), offset = scaled(view, design), colour_term(shares, needed)
    own, shared = (torch.zeros(count, features.shape[2]) for count in uses.shape)
    bias = torch.zeros(len(part))

    def loss() -> Tensor:
        logits = by_part(features, part, 0.6 * own + uses @ shared) + bias - 2 + offset
        misfit = F.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        return (
            misfit
            + PENALTY * (own.square().sum() + shared.square().sum() + bias.square().sum() / 4)
        ) / len(labels)

    minimise(loss, own, shared, bias)
    weight = (0.6 * own + uses @ shared) * scale[part]
    layer = Linear(weight, bias - 2 - (weight * centre[part]).sum(dim=1))
    return Reader(part, layer, masks, needed, torch.where(doubtful, UNVERIFIED, 1.0)), replace(
        verdicts, rates=verdicts.rates + stays, outcomes=outcomes
    )


HEAD_PENALTY, SMALL_CLASS = 0.02, 0.5


def class_weights(classes: Tensor) -> Tensor:
    """Of each image. A class counts as if it were at least `SMALL_CLASS` of the largest."""
    sizes = classes.bincount()
    return (SMALL_CLASS * sizes.max() / sizes[classes]).clamp(min=1)


def train_head(
    evidence: Tensor, classes: Tensor, usual: Tensor, part: Tensor, generator: torch.Generator
) -> Linear:
    """`usual` [classes, concepts] is the evidence that a person would give for each class."""
    draws = torch.rand(2, len(classes), int(part.max()) + 1, generator=generator)[..., part]
    rows = torch.cat(
        [evidence, evidence * (draws[0] > 1 / 3), evidence.where(draws[1] > 0.5, usual[classes])]
    )
    weight, bias, mean = torch.zeros(usual.shape), torch.zeros(len(usual)), evidence.mean(dim=0)
    counts = torch.kron(torch.tensor([1, 0.2, 0.1]), class_weights(classes))
    rows = (rows - mean) / class_weights(classes).sqrt().repeat(3)[:, None]

    def loss() -> Tensor:
        misfit = F.cross_entropy(F.linear(rows, weight, bias), classes.repeat(3), reduction="none")
        return (counts @ misfit + HEAD_PENALTY * weight.square().sum()) / len(classes)

    minimise(loss, weight, bias, steps=100)
    return Linear(weight, bias - weight @ mean)
