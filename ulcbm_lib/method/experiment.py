"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.sparsity import PUBLISHED_NEC, SparsePath
from ulcbm_lib.method.tuning import search


@dataclass(frozen=True, eq=False)
class Trial:
    examples: Examples
    labels: Tensor  # [images, concepts], boolean
    vocabulary: Tensor  # for each of the pools' concepts, whether it is a column of the labels
    schedule: Schedule
    extra: Examples

    @property
    def everything(self) -> Examples:
        return self.examples + self.extra


@dataclass(frozen=True)
class Method:
    name: str
    fit: Callable[[Trial, Any], Any]
    options: Sequence[Any]
    _: KW_ONLY
    training: str = "sequential"
    labels: str = "calibrated"  # or "fixed" for VLG-CBM's threshold, or the whole "pool"
    pasting: bool = False
    concepts: str | None = "labels"  # or "sentences"
    tuned_as: str | None = None  # an earlier method, whose value it takes
    tunes_concepts: bool = True  # whether the value can change the concept layer


@lru_cache(maxsize=1)
def path_of(g: Linear, trial: Trial) -> SparsePath:
    return SparsePath(g, trial.everything, trial.schedule.device)


@dataclass(frozen=True)
class Experiment:
    examples: Examples
    extra: Examples
    pools: Pools
    scores: Tensor  # [images, largest pool], from notebook 02
    calibrated: Any  # from notebook 03
    pasted: Any  # from notebook 04
    schedule: Callable[[int], Schedule]  # of each trial

    def labels(self, method: Method, number: int, images: Tensor) -> Tensor:
        of = {"calibrated": self.calibrated.thresholds, "fixed": self.calibrated.vlg_thresholds}
        threshold = 0 if method.labels == "pool" else of[method.labels][number]
        kept = self.scores[images].double() >= threshold
        return self.pools.spread(kept, self.examples.classes[images])

    def validation(self, number: int) -> Examples:
        return self.examples[self.calibrated.calibration[number]]

    def trial(self, method: Method, number: int) -> Trial:
        images = self.calibrated.training[number]
        pasted = self.pasted
        new = (pasted.trial == number) & method.pasting
        classes = self.examples.classes[pasted.target[new]]
        count = self.examples.class_count
        train = self.examples[images] + Examples(pasted.embeddings[new], classes, count)
        labels = torch.cat([self.labels(method, number, images), pasted.labels[new]])
        vocabulary = labels.any(dim=0)
        return Trial(train, labels[:, vocabulary], vocabulary, self.schedule(number), self.extra)


def remembering(method: Method) -> Method:
    """The same method for one trial, which trains only once with each value."""
    models = {}

    def fit_once(trial: Trial, value: Any) -> Any:
        if repr(value) not in models:
            models[repr(value)] = method.fit(trial, value)
        return models[repr(value)]

    return replace(method, fit=fit_once)


def tuned(
    experiment: Experiment, methods: Iterable[Method], number: int
) -> Iterator[tuple[Method, Trial, Any, Any]]:
    """Each method with its trial, the value that it chose, and that model."""
    chosen: dict[str, Any] = {}
    for method in map(remembering, methods):
        trial = experiment.trial(method, number)
        values = [chosen[method.tuned_as]] if method.tuned_as else method.options
        value, model = search(values, partial(method.fit, trial), experiment.validation(number))
        chosen[method.name] = value
        yield method, trial, value, model


def sparse_path(
    method: Method, trial: Trial, model: Bottleneck, validation: Examples, chosen: dict[str, Any]
) -> SparsePath:
    """The class layers on the concept layer that validates best at the published NEC."""
    if not method.tunes_concepts:
        return path_of(model.g, trial)

    def sparse(value: Any) -> Bottleneck:
        return path_of(method.fit(trial, value).g, trial).at(PUBLISHED_NEC)

    values = [chosen[method.tuned_as]] if method.tuned_as else method.options
    chosen[method.name], best = search(values, sparse, validation)
    return path_of(best.g, trial)
