"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from collections.abc import Callable
from collections.abc import Iterable
from functools import cache
from functools import lru_cache
from functools import partial
from timm.optim.adamp import AdamP
from torch import Tensor
from torch import nn
from typing import Any
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.fitting import fit
from ulcbm_lib.method.fitting import seeded
from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.method.probcbm.base import Feed
from ulcbm_lib.method.probcbm.readings import in_batches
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


def keep_best(state: dict[str, Tensor], accuracy: float, last: bool) -> None:
    own = [name for name in state if not name.startswith("best")]
    if accuracy >= float(state["best"]):
        state["best"].fill_(accuracy)
        for name in own:
            state[f"best.{name}"].copy_(state[name])
    if last:
        del state["best"]
        for name in own:
            state[name].copy_(state.pop(f"best.{name}"))


def optimiser_for(model: ConceptModel, own: dict[str, Tensor], rate: float) -> Any:
    named = {name: p for name, p in model.named_parameters() if name in own}
    rates = {name: rate * (0.1 if model.learns_slowly(name) else 1) for name in named}
    optimiser = AdamP([{"params": [p], "lr": rates[name]} for name, p in named.items()])

    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(named.values(), 2)

    if model.pretrained:
        optimiser.register_step_pre_hook(clip)
    return optimiser


Resume = Callable[[str, dict[str, Tensor], Any, int], Iterable[int]]


def train_stage(
    model: ConceptModel,
    second: bool,
    loss: Callable[[int, Tensor], Tensor],
    images: int,
    schedule: Schedule,
    resume: Resume | None,
    validate: Callable[[], float] | None = None,
) -> None:
    own = {k: t for k, t in model.state_dict().items() if k.startswith("classifier.") == second}
    best = {f"best.{k}": t.clone() for k, t in own.items()} | {"best": torch.zeros(()).double()}
    state, steps = own | best if validate else own, math.ceil(images / schedule.batch_size)
    optimiser = optimiser_for(model, own, schedule.learning_rate)
    epochs, stage = math.ceil(schedule.steps / steps), "classes" if second else "concepts"
    for epoch in resume(stage, state, optimiser, epochs) if resume else range(epochs):
        with seeded(schedule.seed, second, epoch):
            batches = torch.randperm(images).tensor_split(steps)
            fit(optimiser, partial(loss, epoch), batches, epoch, epochs)
        if validate:
            keep_best(state, validate(), last=epoch + 1 == epochs)


def concept_stage(
    model: ConceptModel, feed: Feed, schedule: Schedule, waits: int, resume: Resume | None = None
) -> None:
    def loss(epoch: int, batch: Tensor) -> Tensor:
        model.train().trunk.requires_grad_(not model.pretrained or epoch >= waits)
        code = model.encode(feed.inputs(feed.view(epoch), batch))
        return model.concept_loss(code, feed.labels[batch], feed.classes[batch])

    def validate(held: Feed) -> float:
        code = codes_of(model, held, 0, schedule)
        classes = 0 if hasattr(model, "classifier") else class_accuracy(model, code, held)
        return concept_accuracy(model, code, held) + classes

    model.shares = feed.labels.float().mean(dim=0)
    check = partial(validate, feed.validation) if feed.validation else None
    train_stage(model, False, loss, len(feed.classes), schedule, resume, check)


def class_stage(
    model: ConceptModel,
    feed: Feed,
    schedule: Schedule,
    p_replace: float,
    resume: Resume | None = None,
) -> None:
    codes = lru_cache(feed.views or 1)(lambda view: codes_of(model, feed, view, schedule))
    held = feed.validation or feed
    held_codes = cache(lambda: codes_of(model, held, 0, schedule))

    def loss(epoch: int, batch: Tensor) -> Tensor:
        code = codes(feed.view(epoch))[batch].to(feed.labels.device)
        return model.class_loss(code, feed.labels[batch], feed.classes[batch], p_replace)

    check = (lambda: class_accuracy(model, held_codes(), held)) if feed.validation else None
    train_stage(model, True, loss, len(feed.classes), schedule, resume, check)


def train_model(
    model: ConceptModel,
    feed: Feed,
    first: Schedule,
    second: Schedule,
    p_replace: float,
    waits: int = 0,
    resume: Resume | None = None,
) -> ConceptModel:
    concept_stage(model, feed, first, waits, resume)
    if hasattr(model, "classifier"):
        class_stage(model, feed, second, p_replace, resume)
    return model.eval().requires_grad_(False)
