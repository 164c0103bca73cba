from types import SimpleNamespace

import pytest
import torch

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.tuning import search

VALIDATION = Examples(torch.zeros(10, 1), [0] * 10, 2)


def searched(rights):
    """The value chosen and those tried, where value i gets rights[i] of ten images right."""
    tried = []

    def fit(value):
        tried.append(value)
        said = torch.eye(2)[(torch.arange(10) >= rights[value]).long()]
        return SimpleNamespace(probabilities=lambda _: said, value=value)

    value, model = search(range(len(rights)), fit, VALIDATION)
    assert model.value == value
    return value, tried


@pytest.mark.parametrize(
    ("rights", "best", "tried"),
    [
        ([1, 2, 3, 9, 4, 3, 2, 1], 3, [2, 3, 4, 5]),
        ([0, 1, 2, 3, 4, 5, 6, 7, 6, 5], 7, [3, 4, 5, 6, 7, 8]),
        ([7, 8, 6, 5, 4, 3, 2, 1], 1, [2, 3, 4, 5, 1, 0]),
        ([1, 2, 3, 4, 5, 6, 6, 6], 5, [2, 3, 4, 5, 6]),  # a tie goes to the simpler
        ([1, 2, 3], 2, [0, 1, 2]),
        ([5], 0, [0]),
    ],
)
def test_the_search_goes_on_until_the_best_has_met_both_neighbours(rights, best, tried):
    assert searched(rights) == (best, tried)
