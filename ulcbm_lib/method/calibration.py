"""Exported from notebooks/03_calibration.ipynb. Edit the cells there."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.losses import LossCurves


def risk_curve(curves: LossCurves, name: str) -> tuple[Tensor, Tensor]:
    """Every distinct score, falling, and the mean loss with that score as the threshold."""
    scores, order = curves.scores.flatten().sort(descending=True)
    loss = curves.losses[name]
    total = loss[:, 0].sum() + loss.diff(dim=1).flatten()[order].cumsum(dim=0)
    last_of_tie = torch.cat([scores[:-1] != scores[1:], torch.tensor([True])]) & (scores >= 0)
    return scores[last_of_tie], total[last_of_tie] / len(loss)


ROUNDING = 1e-12  # a risk that equals its budget passes, whatever the order of summation


def highest_threshold(curves: LossCurves, name: str, level: float) -> float | None:
    thresholds, risks = risk_curve(curves, name)
    passing = thresholds[risks <= level - (1 - level) / len(curves.scores) + ROUNDING]
    return float(passing[0]) if len(passing) else None


def images_needed(level: float) -> int:
    """The fewest calibration images with which `level` can be met."""
    return math.ceil((1 - level) / level - 1e-9)


class Calibration:
    def __init__(
        self, thresholds: dict[str, float], lowest_levels: dict[str, float], problem: str | None
    ) -> None:
        self.thresholds = thresholds
        self.lowest_levels = lowest_levels
        self.problem = problem
        self.binding = min(thresholds, key=thresholds.__getitem__)
        self.threshold = thresholds[self.binding]
        self.feasible = problem is None
        self.lambda_hat = 1 - self.threshold  # to read: in floating point, 1 - (1 - t) is not t

    def require(self) -> "Calibration":
        """Stop, unless the promise holds."""
        if self.problem:
            raise InputError(self.problem)
        return self


def why_infeasible(name: str, level: float, lowest: float, images: int) -> str:
    setting = "dis" if name.startswith("dis_") else name
    remedy = f"alpha.{setting} to {math.ceil(lowest * 1e4) / 1e4}"
    if images < images_needed(level):
        return (
            f"The level {level} for {name} needs at least {images_needed(level)} calibration "
            f"images, and there are {images}. Add images, or raise {remedy}."
        )
    return f"No threshold holds {name} to {level}. Raise {remedy}, the lowest that can be met."


def calibrate(curves: LossCurves, alpha: Mapping[str, float]) -> Calibration:
    """The highest threshold at which each loss named in `alpha` meets its level."""
    if not (n := len(curves.scores)):
        raise InputError("There are no calibration images. Add images, or raise calibration_share.")
    found = {name: highest_threshold(curves, name, level) for name, level in alpha.items()}
    lowest = {name: (float(curves.losses[name][:, -1].sum()) + 1) / (n + 1) for name in alpha}
    problems = [why_infeasible(k, alpha[k], lowest[k], n) for k in alpha if found[k] is None]
    if "div" in alpha and (curves.set_sizes(0) < 2).any():
        problems.insert(0, "Diversity needs two concepts in every class's pool. Add concepts.")
    thresholds = {name: threshold or 0.0 for name, threshold in found.items()}
    return Calibration(thresholds, lowest, problems[0] if problems else None)


def lowest_of(calibrations: Sequence[Calibration]) -> Calibration:
    thresholds = {}
    lowest_levels = {}
    problem = None
    for calibration in calibrations:
        thresholds.update(calibration.thresholds)
        lowest_levels.update(calibration.lowest_levels)
        problem = problem or calibration.problem
    return Calibration(thresholds, lowest_levels, problem)
