"""`Feed`: what ProbCBM and its baselines train on, and the bookkeeping of their epochs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

# Given a stage, its tensors, its optimiser and a count, it yields the epochs that are still to do.
Resume = Callable[[str, dict[str, Tensor], Any, int], Iterable[int]]


@dataclass(frozen=True)
class Feed:
    inputs: Callable[[int, Tensor], Tensor]  # a view and some images -> what the trunk reads
    views: int | None
    labels: Tensor  # [images, concepts], boolean
    classes: Tensor
    validation: "Feed | None" = None
    resume: Resume = lambda stage, tensors, optimiser, count: range(count)

    def view(self, epoch: int) -> int:
        return epoch % self.views if self.views else epoch

    def epochs(
        self,
        stage: str,
        weights: dict[str, Tensor],
        optimiser: Any,
        count: int,
        validate: Callable[["Feed"], float] | None,
    ) -> Iterator[int]:
        """Yield the epochs, and end with the `weights` of the latest that validated best.

        The best so far are stored with the model, so that a stopped run remembers them.
        """
        if not (validate and self.validation):
            yield from self.resume(stage, weights, optimiser, count)
            return
        best = {f"best.{name}": tensor.clone() for name, tensor in weights.items()}
        state = weights | best | {"best": torch.zeros(()).double()}
        for epoch in self.resume(stage, state, optimiser, count):
            yield epoch
            if (accuracy := validate(self.validation)) >= float(state["best"]):
                state["best"].fill_(accuracy)
                for name, tensor in weights.items():
                    state[f"best.{name}"].copy_(tensor)
            if epoch + 1 == count:
                del state["best"]
                for name, tensor in weights.items():
                    tensor.copy_(state.pop(f"best.{name}"))
