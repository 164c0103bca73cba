"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from functools import lru_cache
from functools import partial
from timm.optim.adamp import AdamP
from torch import Tensor
from torch import nn
from typing import Any
from ulcbm_lib.feed import Feed
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.fitting import fit
from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.tensors import in_batches
from ulcbm_lib.tensors import seeded
import math
import torch


def codes_of(model: ConceptModel, feed: Feed, view: int, schedule: Schedule) -> Tensor:
    batches = torch.arange(len(feed.classes)).split(schedule.batch_size)
    with torch.no_grad(), seeded(schedule.seed, "codes", view):
        return torch.cat([model.eval().encode(feed.inputs(view, b)).cpu() for b in batches])


def concept_accuracy(model: ConceptModel, code: Tensor, feed: Feed) -> float:
    predicted = in_batches(model, model.concept_probabilities, code) > 0.5
    return float((predicted == feed.labels.cpu()).double().mean())


def class_accuracy(model: ConceptModel, code: Tensor, feed: Feed) -> float:
    predicted = in_batches(model, model.class_log_probabilities, code).argmax(dim=1)
    return float((predicted == feed.classes.cpu()).double().mean())


def optimiser_for(model: ConceptModel, weights: dict[str, Tensor], rate: float) -> Any:
    named = {name: p for name, p in model.named_parameters() if name in weights}
    rates = {name: rate * (0.1 if model.learns_slowly(name) else 1) for name in named}
    optimiser = AdamP([{"params": [p], "lr": rates[name]} for name, p in named.items()])

    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(named.values(), 2)

    if model.pretrained:
        optimiser.register_step_pre_hook(clip)
    return optimiser


def train_stage(
    model: ConceptModel,
    second: bool,
    loss: Callable[[int, Tensor], Tensor],
    feed: Feed,
    schedule: Schedule,
    validate: Callable[[Feed], float] | None = None,
    rounds: int = 1,
) -> None:
    weights = {k: t for k, t in model.state_dict().items() if model.trains(k, second)}
    optimiser = optimiser_for(model, weights, schedule.learning_rate)
    steps = math.ceil(len(feed.classes) / schedule.batch_size)
    epochs = math.ceil(schedule.steps / steps)
    stage = "classes" if second else "concepts"
    for epoch in feed.epochs(stage, weights, optimiser, epochs, validate, rounds):
        with seeded(schedule.seed, second, epoch):
            batches = torch.randperm(len(feed.classes)).tensor_split(steps)
            fit(optimiser, partial(loss, epoch), batches, epoch % epochs, epochs)


def concept_stage(model: ConceptModel, feed: Feed, schedule: Schedule, waits: int) -> None:
    def loss(epoch: int, batch: Tensor) -> Tensor:
        model.train().trunk.requires_grad_(not model.pretrained or epoch >= waits)
        code = model.encode(feed.inputs(feed.view(epoch), batch))
        return model.concept_loss(code, feed.labels[batch], feed.classes[batch])

    def validate(held: Feed) -> float:
        code = codes_of(model, held, 0, schedule)
        classes = 0 if hasattr(model, "classifier") else class_accuracy(model, code, held)
        return concept_accuracy(model, code, held) + classes

    model.shares = feed.labels.float().mean(dim=0)
    train_stage(model, False, loss, feed, schedule, validate)


MOST_ROUNDS = 10


def class_stage(model: ConceptModel, feed: Feed, schedule: Schedule, p_replace: float) -> None:
    codes = lru_cache(feed.views or 1)(lambda view: codes_of(model, feed, view, schedule))
    held_codes = cache(lambda: codes_of(model, feed.validation or feed, 0, schedule))

    def loss(epoch: int, batch: Tensor) -> Tensor:
        code = codes(feed.view(epoch))[batch].to(feed.labels.device)
        return model.class_loss(code, feed.labels[batch], feed.classes[batch], p_replace)

    def validate(held: Feed) -> float:
        return class_accuracy(model, held_codes(), held)

    train_stage(model, True, loss, feed, schedule, validate, MOST_ROUNDS)


def train_model(
    model: ConceptModel,
    feed: Feed,
    first: Schedule,
    second: Schedule,
    p_replace: float,
    waits: int = 0,
) -> ConceptModel:
    concept_stage(model, feed, replace(first, steps=model.length * first.steps), waits)
    if any(model.trains(name, second=True) for name in model.state_dict()):
        class_stage(model, feed, second, p_replace)
    return model.eval().requires_grad_(False)
