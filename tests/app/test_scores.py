import pytest
from scipy.stats import binomtest

from ulcbm_lib.app.scores import score


@pytest.mark.parametrize("right", [0, 6, 9])
def test_the_interval_is_wilsons(right):
    found = score(["a"] * 9, ["a"] * right + ["b"] * (9 - right))
    wanted = binomtest(right, 9).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wanted))


def test_six_of_nine_may_be_chance_and_sixty_of_ninety_may_not():
    truths = ["a"] * 5 + ["b"] * 4
    predicted = ["a"] * 8 + ["b"]
    assert "may be chance" in score(truths, predicted).doubt
    assert not score(truths * 10, predicted * 10).doubt
    assert score(truths * 10, predicted * 10, subjects=9).may_be_chance
