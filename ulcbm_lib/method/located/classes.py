"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.method.located.config import Config

LEAST_SUPPORT = 0.1


class ClassLayer(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, sharpness: float) -> None:
        super().__init__()
        self.weight = nn.Buffer(weight)
        self.bias = nn.Buffer(bias)
        self.sharpness = sharpness

    def evidence(self, probability: Tensor) -> Tensor:
        yes = probability**self.sharpness
        no = (1 - probability) ** self.sharpness
        return yes / (yes + no) - 0.5

    def forward(self, probability: Tensor) -> Tensor:
        """[images, concepts] -> logits [images, classes]"""
        return F.linear(self.evidence(probability), self.weight, self.bias)

    def contributions(self, probability: Tensor) -> Tensor:
        best, rival = self(probability).topk(2).indices.T
        return (self.weight[best] - self.weight[rival]) * self.evidence(probability)

    def support(self, probability: Tensor) -> Tensor:
        above_mean = self.weight - self.weight.mean(dim=0)
        terms = above_mean[self(probability).argmax(dim=1)] * self.evidence(probability)
        return terms * (terms >= LEAST_SUPPORT)


REASONS = 5


def reasons_among(
    support: Sequence[float], seen: Sequence[bool], named: Sequence[bool]
) -> list[int]:
    """One image's reasons, as numbers of concepts."""
    speaking = [concept for concept, term in enumerate(support) if term > 0 and seen[concept]]
    speaking.sort(key=lambda concept: -support[concept])
    of_named = [concept for concept in speaking if named[concept]]
    of_found = [concept for concept in speaking if not named[concept]]
    room = REASONS - 1 if of_found else REASONS
    return [*of_named[:room], *of_found][:REASONS]


def named_share(contributions: Tensor, named: Tensor) -> Tensor:
    """[images]: of all that speaks for the class, the share from `named` concepts."""
    return F.normalize(contributions.clamp(min=0), p=1, dim=1) @ named.to(contributions)


MISSING = 2
LEAST_CONTRIBUTION = 0.25
SURELY_ABSENT = 0.1


def missing_among(
    contribution: Sequence[float],
    probability: Sequence[float],
    named: Sequence[bool],
    below: float = SURELY_ABSENT,
) -> list[int]:
    """What is missing in one image, as numbers of concepts."""
    absent = [concept for concept, value in enumerate(probability) if value < below]
    deciding = [c for c in absent if named[c] and contribution[c] >= LEAST_CONTRIBUTION]
    return sorted(deciding, key=lambda concept: -contribution[concept])[:MISSING]


def minimise(loss: Callable[[], Tensor], *weights: Tensor, steps: int = 50) -> None:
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


def class_weights(classes: Tensor) -> Tensor:
    """Of each image. A class counts as if it were at least half as large as the largest."""
    sizes = classes.bincount()
    return (sizes.max() / sizes[classes] / 2).clamp(min=1)


def regression(
    evidence: Tensor, classes: Tensor, has: Tensor, earlier: Tensor, penalty: float
) -> tuple[Tensor, Tensor]:
    """The weights [classes, concepts] and the biases."""
    weight = torch.zeros(has.shape)
    bias = torch.zeros(len(has))
    mean = evidence.mean(dim=0)
    importance = class_weights(classes)

    def loss() -> Tensor:
        logits = earlier + F.linear(evidence - mean, weight * has, bias)
        misfit = importance @ F.cross_entropy(logits, classes, reduction="none")
        return (misfit + penalty * weight.square().sum()) / len(classes)

    minimise(loss, weight, bias)
    return weight, bias - weight @ mean


def train_class_layer(
    probability: Tensor, classes: Tensor, has: Tensor, named: int, config: Config
) -> ClassLayer:
    """The first `named` concepts are named, and the others found."""
    layer = ClassLayer(torch.zeros(has.shape), torch.zeros(len(has)), config.sharpness)
    evidence = layer.evidence(probability)
    stages = (slice(named), config.named_penalty), (slice(named, None), config.found_penalty)
    for sort, penalty in stages:
        earlier = layer(probability)
        weight, bias = regression(evidence[:, sort], classes, has[:, sort], earlier, penalty)
        layer.weight[:, sort] = weight
        layer.bias.add_(bias)
    return layer
