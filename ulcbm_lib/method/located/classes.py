"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from collections.abc import Callable
from torch import Tensor
from torch import nn
from ulcbm_lib.method.located.config import Config
import torch
import torch.nn.functional as F


REASONS = 5


class ClassLayer(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, sharpness: float) -> None:
        super().__init__()
        self.weight, self.bias, self.sharpness = nn.Buffer(weight), nn.Buffer(bias), sharpness

    def evidence(self, probability: Tensor) -> Tensor:
        yes, no = probability**self.sharpness, (1 - probability) ** self.sharpness
        return yes / (yes + no) - 0.5

    def forward(self, probability: Tensor) -> Tensor:
        """[images, concepts] -> logits [images, classes]"""
        return F.linear(self.evidence(probability), self.weight, self.bias)

    def contributions(self, probability: Tensor) -> Tensor:
        best, rival = self(probability).topk(2).indices.T
        return (self.weight[best] - self.weight[rival]) * self.evidence(probability)


def named_share(contributions: Tensor, named: Tensor) -> Tensor:
    """[images]: of all that speaks for the class, the share from `named` concepts."""
    return F.normalize(contributions.clamp(min=0), p=1, dim=1) @ named.to(contributions)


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


def train_class_layer(
    probability: Tensor, classes: Tensor, named: int, config: Config
) -> ClassLayer:
    """The first `named` concepts are named, and the others found."""
    count, concepts = int(classes.max()) + 1, probability.shape[1]
    layer = ClassLayer(torch.zeros(count, concepts), torch.zeros(count), config.sharpness)
    evidence, weights = layer.evidence(probability), class_weights(classes)
    mean = evidence.mean(dim=0)
    penalty = torch.where(
        torch.arange(concepts) < named, config.named_penalty, config.found_penalty
    )

    def loss() -> Tensor:
        logits = F.linear(evidence - mean, layer.weight, layer.bias)
        misfit = weights @ F.cross_entropy(logits, classes, reduction="none")
        return (misfit + (penalty * layer.weight.square()).sum()) / len(classes)

    minimise(loss, layer.weight, layer.bias)
    return ClassLayer(layer.weight, layer.bias - layer.weight @ mean, config.sharpness)
