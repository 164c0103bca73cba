"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from collections.abc import Callable
from collections.abc import Iterable
from functools import lru_cache
from functools import partial
from timm.optim.adamp import AdamP
from torch import Tensor
from typing import Any
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.fitting import fit
from ulcbm_lib.method.fitting import seeded
from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.method.probcbm.base import Feed
import math
import torch


Resume = Callable[[str, dict[str, Tensor], Any, int], Iterable[int]]


def train_stage(
    model: ConceptModel,
    second: bool,
    loss: Callable[[int, Tensor], Tensor],
    images: int,
    schedule: Schedule,
    resume: Resume | None,
) -> None:
    own = {k: t for k, t in model.state_dict().items() if k.startswith("classifier.") == second}
    rates = {k: schedule.learning_rate * (0.1 if model.learns_slowly(k) else 1) for k in own}
    if groups := [{"params": [p], "lr": rates[k]} for k, p in model.named_parameters() if k in own]:
        optimiser, steps = AdamP(groups), math.ceil(images / schedule.batch_size)
        epochs, stage = math.ceil(schedule.steps / steps), "classes" if second else "concepts"
        for epoch in resume(stage, own, optimiser, epochs) if resume else range(epochs):
            with seeded(schedule.seed, second, epoch):
                batches = torch.randperm(images).tensor_split(steps)
                fit(optimiser, partial(loss, epoch), batches, epoch, epochs)


def concept_stage(
    model: ConceptModel, feed: Feed, schedule: Schedule, waits: int, resume: Resume | None = None
) -> None:
    def loss(epoch: int, batch: Tensor) -> Tensor:
        model.train().trunk.requires_grad_(not model.pretrained or epoch >= waits)
        code = model.encode(feed.inputs(feed.view(epoch), batch))
        return model.concept_loss(code, feed.labels[batch], feed.classes[batch])

    train_stage(model, False, loss, len(feed.classes), schedule, resume)


def class_stage(
    model: ConceptModel,
    feed: Feed,
    schedule: Schedule,
    p_replace: float,
    resume: Resume | None = None,
) -> None:
    @lru_cache(maxsize=feed.views or 1)
    def codes(view: int) -> Tensor:
        batches = torch.arange(len(feed.classes)).split(schedule.batch_size)
        with torch.no_grad(), seeded(schedule.seed, "codes", view):
            return torch.cat([model.eval().encode(feed.inputs(view, b)).cpu() for b in batches])

    def loss(epoch: int, batch: Tensor) -> Tensor:
        code = codes(feed.view(epoch))[batch].to(feed.labels.device)
        return model.class_loss(code, feed.labels[batch], feed.classes[batch], p_replace)

    train_stage(model, True, loss, len(feed.classes), schedule, resume)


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
    class_stage(model, feed, second, p_replace, resume)
    return model.eval().requires_grad_(False)
