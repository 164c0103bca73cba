"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import torch
from timm.optim.adamp import AdamP
from torch import Tensor, nn

from ulcbm_lib.epochs import TrainingSet
from ulcbm_lib.method.fitting import Schedule, fit
from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.tensors import in_batches, seeded


def codes_of(model: ConceptModel, data: TrainingSet, view: int, schedule: Schedule) -> Tensor:
    batches = torch.arange(len(data.classes)).split(schedule.batch_size)
    with torch.no_grad(), seeded(schedule.seed, "codes", view):
        return torch.cat([model.eval().encode(data.inputs(view, b)).cpu() for b in batches])


def concept_accuracy(model: ConceptModel, code: Tensor, data: TrainingSet) -> float:
    predicted = in_batches(model, model.concept_probabilities, code) > 0.5
    return float((predicted == data.labels.cpu()).double().mean())


def class_accuracy(model: ConceptModel, code: Tensor, data: TrainingSet) -> float:
    predicted = in_batches(model, model.class_log_probabilities, code).argmax(dim=1)
    return float((predicted == data.classes.cpu()).double().mean())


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
    data: TrainingSet,
    schedule: Schedule,
    validate: Callable[[TrainingSet], float] | None = None,
    rounds: int = 1,
) -> None:
    weights = {k: t for k, t in model.state_dict().items() if model.trains(k, second)}
    optimiser = optimiser_for(model, weights, schedule.learning_rate)
    steps = math.ceil(len(data.classes) / schedule.batch_size)
    epochs = math.ceil(schedule.steps / steps)
    stage = "classes" if second else "concepts"
    for epoch in data.epochs(stage, weights, optimiser, epochs, validate, rounds):
        with seeded(schedule.seed, second, epoch):
            batches = torch.randperm(len(data.classes)).tensor_split(steps)
            fit(optimiser, partial(loss, epoch), batches, epoch % epochs, epochs)


def concept_stage(model: ConceptModel, data: TrainingSet, schedule: Schedule, waits: int) -> None:
    def loss(epoch: int, batch: Tensor) -> Tensor:
        model.train().trunk.requires_grad_(not model.pretrained or epoch >= waits)
        code = model.encode(data.inputs(data.view(epoch), batch))
        return model.concept_loss(code, data.labels[batch], data.classes[batch])

    def validate(held: TrainingSet) -> float:
        code = codes_of(model, held, 0, schedule)
        classes = 0 if hasattr(model, "classifier") else class_accuracy(model, code, held)
        return concept_accuracy(model, code, held) + classes

    model.shares = data.labels.float().mean(dim=0)
    train_stage(model, False, loss, data, schedule, validate)


MOST_ROUNDS = 10


def class_stage(
    model: ConceptModel, data: TrainingSet, schedule: Schedule, p_replace: float
) -> None:
    codes = lru_cache(data.views or 1)(lambda view: codes_of(model, data, view, schedule))
    held_codes = cache(lambda: codes_of(model, data.validation or data, 0, schedule))

    def loss(epoch: int, batch: Tensor) -> Tensor:
        code = codes(data.view(epoch))[batch].to(data.labels.device)
        return model.class_loss(code, data.labels[batch], data.classes[batch], p_replace)

    def validate(held: TrainingSet) -> float:
        return class_accuracy(model, held_codes(), held)

    train_stage(model, True, loss, data, schedule, validate, MOST_ROUNDS)


def train_model(
    model: ConceptModel,
    data: TrainingSet,
    first: Schedule,
    second: Schedule,
    p_replace: float,
    waits: int = 0,
) -> ConceptModel:
    concept_stage(model, data, replace(first, steps=model.length * first.steps), waits)
    if any(model.trains(name, second=True) for name in model.state_dict()):
        class_stage(model, data, second, p_replace)
    return model.eval().requires_grad_(False)
