"""What a model answers on a fixed, generated input. It is stored with the model.

A model is run by the cells that define it, which a user may edit. If it later answers otherwise on
this input, the cells have changed its meaning, and it is refused.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.class_sets import class_sets
from ulcbm_lib.method.located.cells import GRID, PIXELS
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.method.located.novelty import summary_of
from ulcbm_lib.tensors import waves


def located_answers(model: Any, novelty: Any) -> Tensor:
    features = novelty.references.shape[1]
    patches = waves(2, 1 + GRID**2, features + PIXELS)
    patches[..., features:] = (patches[..., features:].abs() * 15).round() / 15
    output = model.concepts(patches)
    config = model.concepts.config
    probability = waves(*output.probability.shape).abs()
    peak = -(torch.arange(GRID**2) - 150).abs() / 30 + waves(GRID**2)
    answers = [
        (output.probability + 1e-9).log(),
        output.uncertainty,
        output.logits[..., :: GRID**2 // 4],
        model.classes(probability),
        model.classes.contributions(probability),
        model.class_uncertainty(probability),
        torch.tensor(boxes_of(peak, config)),
        novelty.distances(summary_of(patches)),
        class_sets(waves(2, 50).abs(), 0.5),
    ]
    return torch.cat([answer.flatten().float() for answer in answers])


def ulcbm_answers(model: Any) -> Tensor:
    code = model.encode(F.normalize(waves(2, model.bottleneck.g.weight.shape[1])))
    return _answers_on(model, code, model.contributions)


def probcbm_answers(model: Any, contributions: Callable[..., Tensor]) -> Tensor:
    """From the trunk's output on, since its precision depends on the machine."""
    width = model.embed.reduce[0].in_channels
    code = model.embed(waves(2, width, 3, 3).abs())
    return _answers_on(model, code, partial(contributions, model))


def _answers_on(model: Any, code: Tensor, contributions: Callable[..., Tensor]) -> Tensor:
    known = waves(2, model.sizes.concepts).round().long()
    answers = [
        model.concept_probabilities(code),
        model.concept_uncertainty(code),
        model.class_log_probabilities(code).exp(),
        model.class_log_probabilities(code, known).exp(),
        model.class_uncertainty(code),
        contributions(code, known),
        class_sets(waves(2, 50).abs(), 0.5),
    ]
    return torch.cat([answer.flatten().float() for answer in answers])


def require_unchanged(stored: Tensor, now: Tensor, notebook: str) -> None:
    if stored.shape != now.shape or not torch.allclose(stored, now, rtol=1e-3, atol=1e-3):
        raise InputError(
            f"The cells of {notebook} have changed since this model was trained, and would change "
            "its answers. Restore them, or repeat the run."
        )
