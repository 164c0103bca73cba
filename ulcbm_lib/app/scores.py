"""How often predicted classes are right, and how sure that figure is."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class ClassScore:
    name: str
    images: int
    accuracy: float
    taken_for: list[tuple[str, int]]  # the commonest mistake first


@dataclass(frozen=True)
class Score:
    accuracy: float
    low: float  # of its 95% interval
    high: float
    chance: float  # the accuracy of always naming the commonest class
    classes: list[ClassScore]

    @property
    def may_be_chance(self) -> bool:
        return self.low <= self.chance

    @property
    def worst(self) -> ClassScore:
        return min(self.classes, key=lambda score: score.accuracy)

    @property
    def doubt(self) -> str:
        if not self.may_be_chance:
            return ""
        return (
            f"This may be chance: always naming the commonest class would give {self.chance:.3f}. "
            "The photos may not tell the classes apart, or too few may have been tested."
        )

    def __str__(self) -> str:
        return f"{self.accuracy:.3f}  (95% interval {self.low:.2f} to {self.high:.2f})"


def score(truths: Sequence[str], predicted: Sequence[str], subjects: int | None = None) -> Score:
    """Photos of one subject are right or wrong together, so the interval counts `subjects`."""
    said: dict[str, Counter[str]] = {name: Counter() for name in sorted(set(truths))}
    for truth, name in zip(truths, predicted, strict=True):
        said[truth][name] += 1
    classes = []
    for name, counts in said.items():
        mistakes = [mistake for mistake in counts.most_common() if mistake[0] != name]
        classes.append(ClassScore(name, counts.total(), counts[name] / counts.total(), mistakes))
    accuracy = sum(counts[name] for name, counts in said.items()) / len(truths)
    low, high = wilson_interval(accuracy, subjects or len(truths))
    return Score(accuracy, low, high, max(one.images for one in classes) / len(truths), classes)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    centre = share + Z**2 / (2 * count)
    reach = Z * math.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2)
    scale = 1 + Z**2 / count
    return max(0, (centre - reach) / scale), min(1, (centre + reach) / scale)
