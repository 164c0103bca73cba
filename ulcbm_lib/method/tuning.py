"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Callable, Sequence
from typing import Any

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.metrics import accuracy


def search(values: Sequence[Any], fit: Callable[[Any], Any], validation: Examples) -> Any:
    """The best value, and its model."""
    places = range(len(values))
    models = {}
    scores = {}
    waiting = list(places[max(len(values) // 2 - 2, 0) :][:4])
    while waiting:
        for place in waiting:
            models[place] = fit(values[place])
            scores[place] = accuracy(models[place], validation)
        best = max(sorted(scores), key=scores.__getitem__)
        waiting = [
            place for place in (best - 1, best + 1) if place in places and place not in scores
        ]
    return values[best], models[best]
