"""A concept bottleneck on a frozen embedding.

Shapes: N images, d embedding dimensions, K concepts, L classes.
"""

from dataclasses import asdict, dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Linear:
    weight: Tensor  # [outputs, inputs]
    bias: Tensor  # [outputs]

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.nn.functional.linear(inputs, self.weight, self.bias)

    def to(self, device: torch.device) -> "Linear":
        return Linear(self.weight.to(device), self.bias.to(device))


@dataclass(frozen=True)
class Scaler:
    """Standardises columns by the mean and spread that they had in training."""

    mean: Tensor
    spread: Tensor

    @classmethod
    def of(cls, columns: Tensor) -> "Scaler":
        return cls(columns.mean(dim=0), columns.std(dim=0, correction=0).clamp(min=1e-6))

    def __call__(self, columns: Tensor) -> Tensor:
        return (columns - self.mean) / self.spread

    def before(self, layer: Linear) -> Linear:
        """One layer that standardises its input and then applies `layer`."""
        weight = layer.weight.detach() / self.spread
        return Linear(weight, layer.bias.detach() - weight @ self.mean)


@dataclass(frozen=True)
class Bottleneck:
    """h(g(z)). The class depends on the embedding only through the concepts' logits g(z)."""

    g: Linear
    scaler: Scaler  # of the logits, so that a weight of h means the same for every concept
    h: Linear

    def concepts(self, embeddings: Tensor) -> Tensor:
        """What h reads [N, K]: how far each concept's logit is above its training mean."""
        return self.scaler(self.g(embeddings))

    def probabilities(self, embeddings: Tensor) -> Tensor:
        """[N, L], in double precision, so that small ones do not tie."""
        return self.h(self.concepts(embeddings)).double().softmax(dim=1)

    def predict(self, embeddings: Tensor) -> Tensor:
        return self.h(self.concepts(embeddings)).argmax(dim=1)

    def contributions(self, embeddings: Tensor) -> Tensor:
        """Each concept's term [N, K] in the logit of the predicted class."""
        return self.concepts(embeddings) * self.h.weight[self.predict(embeddings)]

    def tensors(self) -> dict[str, Tensor]:
        """The whole model under flat names, such as `g_weight`."""
        parts = asdict(self)
        return {f"{part}_{name}": value for part in parts for name, value in parts[part].items()}


@dataclass(frozen=True)
class Examples:
    embeddings: Tensor  # [N, d]
    classes: Tensor  # [N]
    class_count: int

    def __getitem__(self, images: Tensor) -> "Examples":
        return Examples(self.embeddings[images], self.classes[images], self.class_count)
