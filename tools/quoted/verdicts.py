"""The rule that turns trials into a verdict. The protocol states it."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import pandas as pd
from scipy import stats


class Outcome(Enum):
    """From the one that weighs most against a claim."""

    FAILS = "**Does not replicate in this setting**"
    ONE_TRIAL = "Undecided: one trial"
    NO_DIFFERENCE = "No difference shown"
    TOO_WIDE = "Undecided: the interval is too wide"
    DEPENDS = "Depends on"
    SHARED = "Ahead, but not of the control with no detector"
    HOLDS = "Replicates"


class Verdict(NamedTuple):
    outcome: Outcome
    interval: tuple[float, float] | None = None
    choices: str = ""  # on which it depends

    @property
    def text(self) -> str:
        return f"{self.outcome.value} {self.choices}".strip()


class Claim(NamedTuple):
    where: str
    claim: str
    paper: str
    ours: str
    setting: str
    notebook: str
    verdict: Verdict | str  # or why there is none


ONE_TRIAL = Verdict(Outcome.ONE_TRIAL)
MARGIN = 0.01  # a difference that is too small to matter


def interval(differences: "pd.Series[float]") -> tuple[float, float] | None:
    """Student's 95% interval of the mean. A trial that only one side ran does not count."""
    paired = differences.dropna().to_numpy()
    if len(paired) < 2:
        return None
    reach = stats.t.ppf(0.975, len(paired) - 1) * stats.sem(paired)
    return float(paired.mean() - reach), float(paired.mean() + reach)


def ahead(lead: tuple[float, float]) -> Verdict:
    if lead[0] > 0:
        return Verdict(Outcome.HOLDS, lead)
    return Verdict(Outcome.FAILS if lead[1] < 0 else Outcome.NO_DIFFERENCE, lead)


def above(first: "pd.Series[float]", second: "pd.Series[float] | float") -> Verdict:
    return ahead(found) if (found := interval(first - second)) else ONE_TRIAL


def alike(first: "pd.Series[float]", second: "pd.Series[float] | float") -> Verdict:
    if not (found := interval(first - second)):
        return ONE_TRIAL
    if max(map(abs, found)) < MARGIN:
        return Verdict(Outcome.HOLDS, found)
    apart = found[0] > MARGIN or found[1] < -MARGIN
    return Verdict(Outcome.FAILS if apart else Outcome.TOO_WIDE, found)


def at_most(risk: "pd.Series[float]", level: float) -> Verdict:
    """A calibrated risk is meant to lie at its level, so its mean may fall on either side."""
    if not (found := interval(level - risk)):
        return ONE_TRIAL
    if found[1] < 0:
        return Verdict(Outcome.FAILS, found)
    return Verdict(Outcome.HOLDS if found[0] > -MARGIN else Outcome.TOO_WIDE, found)


def every(*parts: Verdict) -> Verdict:
    """A claim of several comparisons is as good as its weakest."""
    return min(parts, key=lambda part: (list(Outcome).index(part.outcome), part.interval or ()))


def credited(over_baselines: Verdict, over_control: Verdict) -> Verdict:
    if over_baselines.outcome is Outcome.HOLDS and over_control.outcome is not Outcome.HOLDS:
        return over_baselines._replace(outcome=Outcome.SHARED)
    return over_baselines


def checked(verdict: Verdict, checks: Mapping[str, Verdict]) -> Verdict:
    """`checks` has the verdict with each choice made the other way."""
    reversal = Outcome.FAILS if verdict.outcome is Outcome.HOLDS else Outcome.HOLDS
    choices = [choice for choice, other in checks.items() if other.outcome is reversal]
    if not choices:
        return verdict
    return Verdict(Outcome.DEPENDS, verdict.interval, " and ".join(choices))
