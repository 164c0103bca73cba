"""How long, on which batches and where a model trains."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Schedule:
    """Random batches, and a learning rate that falls along a cosine.

    Training runs on `device`, and the trained model is on the CPU. `dtype` is that of the product
    with the embeddings; weights and losses are float32.
    """

    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    device: torch.device = CPU
    dtype: torch.dtype = torch.float32

    def batches(self, images: int) -> Tensor:
        """Each step's images: [steps, batch size or `images`, whichever is less]."""
        generator = torch.Generator().manual_seed(self.seed)
        draws = (torch.randperm(images, generator=generator) for _ in range(self.steps))
        return torch.stack([draw[: self.batch_size].clone() for draw in draws])

    def run(self, optimiser: torch.optim.Optimizer, batches: Tensor) -> Iterator[Tensor]:
        """Yield each batch. The caller computes the gradients and steps the optimiser."""
        decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        for batch in batches.to(self.device):
            optimiser.zero_grad()
            yield batch
            decay.step()
