import pandas as pd
import pytest
from scipy.stats import ttest_rel

from tools.quoted.verdicts import Outcome, above, alike, at_most, checked, credited, every

BASE = pd.Series([0.5, 0.7, 0.9])


def test_the_interval_is_that_of_a_paired_t_test():
    ours = BASE + [0.01, 0.03, 0.02]
    assert above(ours, BASE).interval == pytest.approx(ttest_rel(ours, BASE).confidence_interval())


@pytest.mark.parametrize(
    ("rule", "gaps", "outcome"),
    [
        (above, [0.010, 0.011, 0.012], Outcome.HOLDS),
        (above, [0.01, 0.03, 0.02], Outcome.NO_DIFFERENCE),  # 3.5 standard errors, of 4.3 needed
        (above, [0, 0, 0], Outcome.NO_DIFFERENCE),
        (above, [-0.010, -0.011, -0.012], Outcome.FAILS),
        (above, [0.3, None, None], Outcome.ONE_TRIAL),
        (alike, [0.004, 0.005, 0.006], Outcome.HOLDS),
        (alike, [-0.05, 0, 0.05], Outcome.TOO_WIDE),
        (alike, [-0.020, -0.021, -0.022], Outcome.FAILS),
    ],
)
def test_a_comparison(rule, gaps, outcome):
    assert rule(BASE + pd.Series(gaps), BASE).outcome is outcome


@pytest.mark.parametrize(
    ("risks", "outcome"),
    [
        ([0.10, 0.11, 0.12], Outcome.HOLDS),
        ([0.199, 0.201, 0.202], Outcome.HOLDS),  # the mean is above the level, by noise
        ([0.18, 0.2, 0.21], Outcome.TOO_WIDE),
        ([0.19, 0.2, 0.22], Outcome.TOO_WIDE),
        ([0.220, 0.221, 0.222], Outcome.FAILS),
        ([0.1], Outcome.ONE_TRIAL),
    ],
)
def test_a_risk_against_its_level(risks, outcome):
    assert at_most(pd.Series(risks), 0.2).outcome is outcome


def test_a_claim_is_as_good_as_its_weakest_comparison():
    ahead, level, behind = (above(BASE + gap, BASE) for gap in (0.1, 0, -0.1))
    assert every(ahead, level) == level
    assert every(ahead, behind, level) == behind


def test_a_check_that_reverses_a_verdict_names_its_choice():
    ahead, level, behind = (above(BASE + gap, BASE) for gap in (0.1, 0, -0.1))
    assert checked(ahead, {"a": ahead, "b": level}) == ahead
    assert checked(level, {"a": behind}) == level
    assert checked(ahead, {"a": level, "b": behind}).text == "Depends on b"
    assert checked(behind, {"a": ahead, "b": ahead}).text == "Depends on a and b"


def test_a_lead_that_the_control_shares_is_not_the_methods():
    ahead, level, behind = (above(BASE + gap, BASE) for gap in (0.1, 0, -0.1))
    assert credited(ahead, over_control=ahead) == ahead
    assert credited(ahead, over_control=level).outcome is Outcome.SHARED
    assert credited(behind, over_control=ahead) == behind
