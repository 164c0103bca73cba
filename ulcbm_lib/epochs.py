"""`TrainingSet`: what ProbCBM and its baselines train on, and the bookkeeping of their epochs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

# Given a stage, its tensors, its optimiser and a count, it yields the epochs that are still to do.
# After each it asks the last argument whether the stage has finished early.
Resume = Callable[[str, dict[str, Tensor], Any, int, Callable[[], bool]], Iterable[int]]


def from_the_start(
    stage: str, tensors: dict[str, Tensor], optimiser: Any, count: int, finished: Callable[[], bool]
) -> Iterable[int]:
    return takewhile(lambda _: not finished(), range(count))


@dataclass(frozen=True)
class TrainingSet:
    inputs: Callable[[int, Tensor], Tensor]  # a view and some images -> what the trunk reads
    views: int | None
    labels: Tensor  # [images, concepts], boolean
    classes: Tensor
    validation: "TrainingSet | None" = None
    resume: Resume = from_the_start

    def view(self, epoch: int) -> int:
        return epoch % self.views if self.views else epoch

    def epochs(
        self,
        stage: str,
        weights: dict[str, Tensor],
        optimiser: Any,
        count: int,
        validate: Callable[["TrainingSet"], float] | None,
        rounds: int = 1,
    ) -> Iterator[int]:
        """Yield the epochs, and end with the `weights` of the latest that validated best.

        There are up to so many `rounds` of `count` epochs. The last is the first one in which the
        validation accuracy does not rise. The best weights so far are stored with the model, so
        that a stopped run remembers them.
        """
        if not (validate and self.validation):
            yield from self.resume(stage, weights, optimiser, count, lambda: False)
            return
        state = weights | {f"best.{name}": tensor.clone() for name, tensor in weights.items()}
        state["best"] = torch.zeros(()).double()
        state["last_rise"] = torch.tensor(-1)
        most = count * rounds
        for epoch in self.resume(stage, state, optimiser, most, lambda: "best" not in state):
            yield epoch
            accuracy = validate(self.validation)
            if accuracy > float(state["best"]):
                state["last_rise"].fill_(epoch)
            if accuracy >= float(state["best"]):
                state["best"].fill_(accuracy)
                for name, tensor in weights.items():
                    state[f"best.{name}"].copy_(tensor)
            stalled = (epoch + 1) % count == 0 and epoch - int(state["last_rise"]) >= count
            if stalled or epoch + 1 == most:
                del state["best"], state["last_rise"]
                for name, tensor in weights.items():
                    tensor.copy_(state.pop(f"best.{name}"))
