"""Equation 4 and Theorem 1: the threshold, by conformal risk control."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.losses import LossCurves

ROUNDING = 1e-12  # a risk that equals its budget passes, whatever the order of summation


@dataclass(frozen=True)
class Calibration:
    """Compare scores with `threshold` itself: in floating point, 1 - (1 - t) is not t."""

    thresholds: dict[str, float]  # each loss's own; 0 where its level cannot be met
    lowest_levels: dict[str, float]  # the lowest level that each loss can meet
    problem: str | None  # why the guarantee is void, or None if it holds

    @property
    def threshold(self) -> float:
        return min(self.thresholds.values())

    @property
    def lambda_hat(self) -> float:
        return 1 - self.threshold

    @property
    def binding(self) -> str:
        """The loss that asks for the lowest threshold, and so sets it."""
        return min(self.thresholds, key=self.thresholds.__getitem__)

    @property
    def feasible(self) -> bool:
        return self.problem is None

    def require(self) -> "Calibration":
        """Stop, unless the guarantee holds."""
        if self.problem:
            raise InputError(self.problem)
        return self


def images_needed(level: float) -> int:
    """The fewest calibration images for which the budget alpha - (1 - alpha)/n is not negative."""
    return math.ceil((1 - level) / level - 1e-9)


def risk_curves(curves: LossCurves) -> tuple[Tensor, dict[str, Tensor]]:
    """Every distinct observed score [T], falling, and each mean loss [T] at that threshold."""
    scores, order = curves.scores.flatten().sort(descending=True)
    last_of_tie = torch.cat([scores[:-1] != scores[1:], torch.tensor([True])]) & (scores >= 0)
    risks = {}
    for name, loss in curves.losses.items():
        change = loss.diff(dim=1).flatten()[order].cumsum(dim=0)
        risks[name] = (loss[:, 0].sum() + change[last_of_tie]) / len(loss)
    return scores[last_of_tie], risks


def calibrate(curves: LossCurves, alpha: Mapping[str, float]) -> Calibration:
    """The highest threshold at which each mean loss is at most alpha - (1 - alpha)/n.

    The search is exact, over the observed scores. The expected loss of a new image is then at
    most alpha, if it is exchangeable with these n images. Where no threshold meets a level, the
    paper keeps every concept and the guarantee is void: the result says so in `problem`.
    """
    n = len(curves.scores)
    if n == 0:
        raise InputError("There are no calibration images. Add images, or raise calibration_share.")
    candidates, risks = risk_curves(curves)
    thresholds, lowest_levels, problems = {}, {}, []
    if "div" in alpha and ((curves.scores >= 0).sum(dim=1) < 2).any():
        problems.append("Diversity needs two concepts in every class's pool. Add concepts.")
    for name, level in alpha.items():
        passing = candidates[risks[name] <= level - (1 - level) / n + ROUNDING]
        thresholds[name] = float(passing[0]) if len(passing) else 0.0
        lowest_levels[name] = (float(curves.losses[name][:, -1].sum()) + 1) / (n + 1)
        if len(passing):
            continue
        setting = f"alpha.{name.removesuffix('_printed')}"
        lowest = math.ceil(lowest_levels[name] * 1e4) / 1e4
        if n < images_needed(level):
            problems.append(
                f"The level {level} for {name} needs at least {images_needed(level)} calibration "
                f"images, and there are {n}. Add images, or raise {setting} to {lowest}."
            )
        else:
            problems.append(
                f"No threshold holds {name} to {level}; the lowest level that can be met is "
                f"{lowest}. Raise {setting} above that."
            )
    return Calibration(thresholds, lowest_levels, problems[0] if problems else None)
