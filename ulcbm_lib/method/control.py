"""Exported from notebooks/located/evaluation.ipynb. Edit the cells there."""

from typing import Any

import torch

from ulcbm_lib.method.bottleneck import Bottleneck, Examples
from ulcbm_lib.method.located.classes import class_weights
from ulcbm_lib.method.metrics import accuracy
from ulcbm_lib.method.probe import linear_probe
from ulcbm_lib.method.splits import random_split


def tuned_probe(examples: Examples, generator: torch.Generator) -> Bottleneck:
    """A fifth of the images choose its penalty."""
    fitting, left_out = random_split(torch.arange(len(examples.classes)), 0.2, generator)

    def probe(some: Examples, strength: float) -> Bottleneck:
        weights: Any = strength * class_weights(some.classes).numpy()
        return linear_probe(some, weights)

    def score(strength: float) -> float:
        return accuracy(probe(examples[fitting], strength), examples[left_out])

    return probe(examples, max([0.1, 0.01, 1], key=score))
