"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.elastic_net import elastic_net_path, prune
from ulcbm_lib.tensors import product

ZERO = 1e-5  # a weight of at most this size does not count
PUBLISHED_NEC = 5


def nec(weight: Tensor) -> float:
    """The number of effective concepts: a class layer's nonzero weights, for each class."""
    return int((weight.abs() > ZERO).sum()) / len(weight)


class SparsePath:
    def __init__(self, g: Linear, examples: Examples, device: torch.device | str = "cpu") -> None:
        self.g = g
        logits = product(examples.embeddings, g.weight, g.bias)
        self.scaler = Scaler.of(logits)
        self.concepts = self.scaler(logits).T.contiguous().T  # the solver reads whole columns
        self.classes = examples.classes.unique()
        classes = examples.classes.to(device)
        self.layers = list[Linear]()
        self.further = elastic_net_path(self.concepts.to(device), classes, examples.class_count)

    def at(self, target: int) -> Bottleneck:
        """The model with that NEC. One that is out of reach gets the densest layer."""

        def enough(layer: Linear) -> bool:
            return nec(layer.weight) >= target and bool(layer.weight[self.classes].any(dim=1).all())

        while not any(map(enough, self.layers)) and (layer := next(self.further, None)):
            self.layers.append(layer)
        first = next(filter(enough, self.layers), self.layers[-1])
        return Bottleneck(self.g, self.scaler, prune(first, target, self.concepts))


def sparse_bottlenecks(
    g: Linear, examples: Examples, targets: Sequence[int], device: torch.device | str = "cpu"
) -> dict[int, Bottleneck]:
    """For each NEC in `targets`, a model with the concept layer `g` and such a class layer."""
    path = SparsePath(g, examples, device)
    return {target: path.at(target) for target in targets}
