"""Several trainings as one: their tensors side by side, padded to one size.

Shapes: T tasks, B images a batch, d embedding dimensions, K concepts in the widest task.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from ulcbm_lib.method.bottleneck import Examples, Linear, Scaler
from ulcbm_lib.method.schedule import Schedule

# A processor gains from stacking only while the weights of g stay in its cache.
CPU_WEIGHTS, GPU_WEIGHTS = 2**20, 2**25


@dataclass(frozen=True)
class Task:
    """One model to train, such as a trial's."""

    examples: Examples
    labels: Tensor  # [N, K], boolean
    schedule: Schedule
    gamma_2: float = 0  # the weight of Equation 5's penalty


class Stack:
    """The tasks' data and concept layers. Padding has no weight, so each learns as if alone."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks, self.schedule = tasks, tasks[0].schedule
        self.scalers = [Scaler.of(task.examples.embeddings) for task in tasks]
        device, width = self.schedule.device, max(task.labels.shape[1] for task in tasks)
        inputs = (s(task.examples.embeddings) for s, task in zip(self.scalers, tasks, strict=True))
        self.inputs = torch.cat([own.to(device, self.schedule.dtype) for own in inputs])
        self.classes = torch.cat([task.examples.classes for task in tasks]).to(device)
        labels = [pad(task.labels, (0, width - task.labels.shape[1])) for task in tasks]
        self.labels = torch.cat(labels).to(device)

        starts = accumulate(map(len, labels), initial=0)
        own = [task.schedule.batches(len(task.labels)).T + next(starts) for task in tasks]
        self.batches = pad_sequence(own).permute(2, 1, 0).contiguous()  # [steps, T, B]
        # A weighted sum with these is the mean over a task's own images, or concepts.
        self.per_image = self.padded([torch.full((len(b),), 1 / len(b)) for b in own])  # [T, 1, B]
        counts = [task.labels.shape[1] for task in tasks]
        self.per_concept = self.padded([torch.full((k,), 1 / k) for k in counts])  # [T, 1, K]

        # g starts by predicting each concept's frequency.
        frequencies = [task.labels.float().mean(dim=0).logit(eps=1e-4) for task in tasks]
        self.bias = self.padded(frequencies).requires_grad_()
        shape = (len(tasks), self.inputs.shape[1], width)
        self.weight = torch.zeros(shape, device=device, requires_grad=True)

    def padded(self, vectors: list[Tensor]) -> Tensor:
        """One vector a task, as [T, 1, longest] on the device."""
        return pad_sequence(vectors, batch_first=True)[:, None].to(self.schedule.device)

    def logits(self, batch: Tensor) -> Tensor:
        """g's outputs [T, B, K]."""
        inputs = self.inputs.index_select(0, batch.flatten()).unflatten(0, batch.shape)
        return self.bias + torch.bmm(inputs, self.weight.to(inputs.dtype)).float()

    def concept_layers(self) -> Iterator[Linear]:
        """Each task's g, for embeddings as they came."""
        weights, biases = self.weight.detach().cpu(), self.bias.detach().cpu()
        for task, scaler, weight, bias in zip(
            self.tasks, self.scalers, weights, biases, strict=True
        ):
            count = task.labels.shape[1]
            yield scaler.before(Linear(weight.T[:count].contiguous(), bias[0, :count]))


def stacks(tasks: Sequence[Task]) -> Iterator[Stack]:
    """The tasks in order. Neighbours share a stack if their schedules differ in the seed alone."""
    for (schedule, _), group in groupby(
        tasks, lambda task: (replace(task.schedule, seed=0), task.examples.class_count)
    ):
        alike = list(group)
        weights = max(task.labels.shape[1] * task.examples.embeddings.shape[1] for task in alike)
        size = max(1, (CPU_WEIGHTS if schedule.device.type == "cpu" else GPU_WEIGHTS) // weights)
        for start in range(0, len(alike), size):
            yield Stack(alike[start : start + size])
