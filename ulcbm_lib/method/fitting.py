"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


def fit(
    optimiser: torch.optim.Optimizer,
    loss: Callable[[Tensor], Tensor],
    batches: Sequence[Tensor],
    epoch: int = 0,
    epochs: int = 1,
) -> None:
    for step, batch in enumerate(batches):
        decay = (1 + math.cos(math.pi * (epoch + step / len(batches)) / epochs)) / 2
        for group in optimiser.param_groups:
            group["lr"] = group.setdefault("first_lr", group["lr"]) * decay
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()


@dataclass(frozen=True)
class Schedule:
    """How long a training runs, on which batches, and where."""

    steps: int = 400
    batch_size: int = 256
    learning_rate: float = 0.002
    seed: int = 0
    device: torch.device | str = "cpu"

    def batches(self, images: int) -> list[Tensor]:
        generator = torch.Generator().manual_seed(self.seed)
        draws = (torch.randperm(images, generator=generator) for _ in range(self.steps))
        return [draw[: self.batch_size].to(self.device, copy=True) for draw in draws]
