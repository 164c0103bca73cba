"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.experiment import Method, Trial, path_of
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.labo import select_sentences, train_labo
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.probe import linear_probe
from ulcbm_lib.method.training import train_concept_layer, train_jointly

PENALTIES = (0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 0)  # gamma_2, in units of gamma_1


def ulcbm_variants(gamma_1: float) -> list[Method]:
    def jointly(trial: Trial, gamma_2: float) -> Bottleneck:
        return train_jointly(
            trial.examples, trial.labels, trial.schedule, gamma_2, gamma_1, trial.extra
        )

    penalties = [round(gamma_1 * ratio, 12) for ratio in PENALTIES]
    ulcbm = Method("ulcbm", jointly, penalties, training="joint", pasting=True)
    plain = replace(ulcbm, name="ulcbm-no-aug", pasting=False, tuned_as="ulcbm")
    return [ulcbm, plain, replace(plain, name="no-detector", labels="pool")]


SIZES = (1, 2, 5, 15, 50, 150, 500, 1500)


def sequential(name: str, concept_layer: Callable[..., Linear], **more: Any) -> Method:
    @lru_cache(maxsize=1)
    def g_of(trial: Trial) -> Linear:
        return concept_layer(trial.examples, trial.labels, trial.schedule, extra=trial.extra)

    def at_size(trial: Trial, size: int) -> Bottleneck:
        return path_of(g_of(trial), trial).at(size)

    return Method(name, at_size, SIZES, tunes_concepts=False, **more)


def vlg_cbm(balance: float) -> Method:
    weighted = partial(train_concept_layer, balanced=balance)
    return sequential("vlg-cbm", weighted, labels="fixed")


SCALES_AND_RATES = (
    *((30, 0.1), (100, 0.1), (100, 0.3)),
    *((300, 0.1), (900, 0.1), (2700, 0.03), (2700, 0.1)),
    *((2700, 0.3), (8100, 0.3), (8100, 1)),
)


def labo(candidates: Pools) -> Method:
    sentences_of = lru_cache(1)(lambda trial: select_sentences(candidates, trial.everything))

    def fit_labo(trial: Trial, value: tuple[float, float]) -> Bottleneck:
        schedule = replace(trial.schedule, learning_rate=value[1])
        return train_labo(sentences_of(trial), trial.everything, schedule, value[0])

    return Method("labo", fit_labo, SCALES_AND_RATES, concepts="sentences", tunes_concepts=False)


INVERSE_PENALTIES = (1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 1, 10, 100)


def random_concept_layer(
    examples: Examples, labels: Tensor, schedule: Schedule, **_: Any
) -> Linear:
    shape = labels.shape[1], examples.embeddings.shape[1]
    weight = torch.randn(shape, generator=torch.Generator().manual_seed(schedule.seed))
    return Scaler.of(examples.embeddings).before(Linear(weight / shape[1] ** 0.5, 0 * weight[:, 0]))


def probe(trial: Trial, inverse_penalty: float) -> Bottleneck:
    return linear_probe(trial.everything, inverse_penalty)


CONTROLS = (
    sequential("random-concepts", random_concept_layer),
    Method("linear-probe", probe, INVERSE_PENALTIES, training="dense", concepts=None),
)
