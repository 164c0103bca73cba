"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ulcbm_lib.errors import InputError
from ulcbm_lib.tensors import as_tensor


class Examples:
    """Images' embeddings [images, d], and the number of each one's class."""

    def __init__(self, embeddings: ArrayLike, classes: ArrayLike, class_count: int = 0) -> None:
        self.embeddings = as_tensor(embeddings, torch.float32)  # [images, d]
        self.classes = as_tensor(classes, torch.long)  # [images]
        self.class_count = class_count or int(self.classes.max()) + 1
        if self.classes.shape != self.embeddings.shape[:1]:
            raise InputError("The embeddings and classes differ in number. Give one class each.")

    def __getitem__(self, images: Any) -> "Examples":
        return Examples(self.embeddings[images], self.classes[images], self.class_count)

    def __add__(self, more: "Examples | None") -> "Examples":
        if not (more and len(more.classes)):
            return self
        embeddings = torch.cat([self.embeddings, more.embeddings])
        return Examples(embeddings, torch.cat([self.classes, more.classes]), self.class_count)


@dataclass(frozen=True)
class Linear:
    weight: Tensor  # [outputs, inputs]
    bias: Tensor

    def __call__(self, inputs: ArrayLike) -> Tensor:
        return F.linear(as_tensor(inputs, self.weight.dtype), self.weight, self.bias)

    def to(self, device: torch.device | str) -> "Linear":
        return Linear(self.weight.detach().to(device), self.bias.detach().to(device))


@dataclass(frozen=True)
class Scaler:
    mean: Tensor
    spread: Tensor

    @classmethod
    def of(cls, columns: Tensor) -> "Scaler":
        return cls(columns.mean(dim=0), columns.std(dim=0, correction=0).clamp(min=1e-6))

    def __call__(self, columns: Tensor) -> Tensor:
        return (columns - self.mean) / self.spread

    def before(self, layer: Linear | nn.Linear) -> Linear:
        weight = layer.weight.detach().cpu() / self.spread
        return Linear(weight, layer.bias.detach().cpu() - weight @ self.mean)


@dataclass(frozen=True)
class Bottleneck:
    """A concept layer `g` and a class layer `h`."""

    g: Linear
    scaler: Scaler
    h: Linear

    def concepts(self, embeddings: ArrayLike) -> Tensor:
        return self.scaler(self.g(embeddings))

    def probabilities(self, embeddings: ArrayLike) -> Tensor:
        return self.h(self.concepts(embeddings)).double().softmax(dim=1)

    def predict(self, embeddings: ArrayLike) -> Tensor:
        return self.probabilities(embeddings).argmax(dim=1)

    def contributions(self, embeddings: ArrayLike) -> Tensor:
        return self.concepts(embeddings) * self.h.weight[self.predict(embeddings)]
