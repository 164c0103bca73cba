"""The two stages of training (section 4.3), by AdamP along a cosine.

A stage yields its whole state after each epoch, and continues from such a state. Each epoch seeds
itself, so a stage that was stopped and continued gives the same model as one that ran through.
"""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import torch
from timm.optim.adamp import AdamP
from torch import Tensor

from ulcbm_lib.method.probcbm.base import ConceptModel

State = dict[str, Tensor]
PRETRAINED_RATE = 0.1  # the learning rate of pretrained weights, as a share of the others'


@dataclass(frozen=True)
class Feed:
    """Training images. `inputs(view, images)` gives those images, augmented, for the trunk.

    With a number of `views`, the same view gives the same inputs. With None, each is new.
    """

    inputs: Callable[[int, Tensor], Tensor]
    views: int | None
    labels: Tensor  # [N, C], boolean
    classes: Tensor  # [N]

    def view(self, epoch: int) -> int:
        return epoch % self.views if self.views else epoch


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int


@contextmanager
def seeded(*key: object) -> Iterator[None]:
    """Seed torch's global generators, which dropout and torchvision use, and restore the CPU's."""
    with torch.random.fork_rng(devices=[]):
        seed = zlib.crc32(repr(key).encode())
        if torch.accelerator.is_available():
            torch.manual_seed(seed)
        else:  # there `manual_seed` is slow: it records a traceback for each absent device
            torch.default_generator.manual_seed(seed)
        yield


def concept_stage(
    model: ConceptModel, feed: Feed, plan: Plan, frozen_epochs: int, start: State
) -> Iterator[State]:
    """Train all but `model.classifier`. A pretrained trunk waits for `frozen_epochs`."""

    def loss(epoch: int, batch: Tensor) -> Tensor:
        model.train().trunk.requires_grad_(not model.pretrained or epoch >= frozen_epochs)
        code = model.encode(feed.inputs(feed.view(epoch), batch))
        return model.concept_loss(code, feed.labels[batch], feed.classes[batch])

    return _epochs(model, False, loss, len(feed.classes), plan, start)


def class_stage(
    model: ConceptModel, feed: Feed, plan: Plan, p_replace: float, start: State
) -> Iterator[State]:
    """Train `model.classifier` alone. Batch norm's statistics stay as they are."""

    @lru_cache(maxsize=feed.views or 1)
    def codes(view: int) -> Tensor:
        batches = torch.arange(len(feed.classes)).split(plan.batch_size)
        with torch.no_grad(), seeded(plan.seed, "codes", view):
            return torch.cat([model.eval().encode(feed.inputs(view, b)).cpu() for b in batches])

    def loss(epoch: int, batch: Tensor) -> Tensor:
        code = codes(feed.view(epoch))[batch].to(feed.labels.device)
        return model.class_loss(code, feed.labels[batch], feed.classes[batch], p_replace)

    return _epochs(model, True, loss, len(feed.classes), plan, start)


def _epochs(
    model: ConceptModel,
    second: bool,
    loss: Callable[[int, Tensor], Tensor],
    images: int,
    plan: Plan,
    start: State,
) -> Iterator[State]:
    def own(name: str) -> bool:
        return name.startswith("classifier.") == second

    parameters = {name: value for name, value in model.named_parameters() if own(name)}
    if not parameters:
        return
    rates = [PRETRAINED_RATE if model.learns_slowly(name) else 1 for name in parameters]
    optimiser = AdamP([{"params": [value]} for value in parameters.values()])
    tensors = {name: value for name, value in model.state_dict().items() if own(name)}
    for key, value in start.items():
        name, _, field = key.partition(" ")
        if field:
            stored = int(value) if field == "step" else value.to(parameters[name].device, copy=True)
            optimiser.state[parameters[name]][field] = stored
        elif name != "epochs":
            tensors[name].copy_(value)

    for epoch in range(int(start.get("epochs", 0)), plan.epochs):
        with seeded(plan.seed, second, epoch):
            batches = torch.randperm(images).tensor_split(math.ceil(images / plan.batch_size))
            for step, batch in enumerate(batches):
                decay = (1 + math.cos(math.pi * (epoch + step / len(batches)) / plan.epochs)) / 2
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = plan.learning_rate * rate * decay
                optimiser.zero_grad()
                torch.autograd.backward(loss(epoch, batch))
                optimiser.step()
        state = tensors | {"epochs": torch.tensor(epoch + 1)}
        if epoch + 1 < plan.epochs:  # a finished stage needs no optimiser
            state |= {
                f"{name} {field}": torch.as_tensor(moment)
                for name, value in parameters.items()
                for field, moment in optimiser.state[value].items()
            }
        yield state
    model.eval()
