"""What a model answers on a fixed, generated input. It is stored with the model.

A model is run by the cells that define it, which a user may edit. If it later answers otherwise on
this input, the cells have changed its meaning, and it is refused.
"""

from typing import Any

import torch
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.class_sets import class_sets
from ulcbm_lib.method.located.cells import GRID, PIXELS
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.method.novelty import summary_of


def _waves(*shape: int) -> Tensor:
    """Like noise from -1 to 1, but the same on every machine."""
    return torch.arange(torch.Size(shape).numel()).double().square().sin().view(shape).float()


def located_answers(model: Any, novelty: Any) -> Tensor:
    features = novelty.references.shape[1]
    patches = _waves(2, 1 + GRID**2, features + PIXELS)
    patches[..., features:] = (patches[..., features:].abs() * 15).round() / 15
    output = model.concepts(patches)
    config = model.concepts.config
    probability = _waves(*output.probability.shape).abs()
    peak = -(torch.arange(GRID**2) - 150).abs() / 30 + _waves(GRID**2)
    answers = [
        (output.probability + 1e-9).log(),
        output.uncertainty,
        output.logits[..., :: GRID**2 // 4],
        model.classes(probability),
        model.classes.contributions(probability),
        model.class_uncertainty(probability),
        torch.tensor(boxes_of(peak, config)),
        novelty.distances(summary_of(patches)),
        class_sets(_waves(2, 50).abs(), 0.5),
    ]
    return torch.cat([answer.flatten().float() for answer in answers])


def prob_answers(model: Any) -> Tensor:
    from ulcbm_lib.method.prob_ulcbm import contributions

    centre = model.embed.centre
    spread = model.embed.spread
    code = model.encode(centre + spread * _waves(2, len(centre)))
    answers = [
        model.concept_probabilities(code),
        model.concept_uncertainty(code),
        model.class_log_probabilities(code).exp(),
        model.class_uncertainty(code),
        contributions(model, code),
        class_sets(_waves(2, 50).abs(), 0.5),
    ]
    return torch.cat([answer.flatten().float() for answer in answers])


def require_unchanged(stored: Tensor, now: Tensor, notebook: str) -> None:
    if stored.shape != now.shape or not torch.allclose(stored, now, rtol=1e-3, atol=1e-3):
        raise InputError(
            f"The cells of {notebook} have changed since this model was trained, and would change "
            "its answers. Restore them, or repeat the run."
        )
