"""ProbCBM's claims, each with the rule that gives its verdict."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import pandas as pd

from tools.quoted.lookup import rows_of, title_of, values, with_spread
from tools.quoted.probcbm import COMPARED, LEVELS
from tools.quoted.verdicts import Claim, Outcome, Verdict, above, alike, every

AWA = title_of("awa2")
DIGITS = title_of("digits")
FIFTY = "CUB 50 †"


def claims() -> Iterator[Claim]:
    yield from _accuracy()
    yield from _occlusion()
    yield from _errors()
    yield from _ablations()
    yield from _animals()


def _both(*found: "pd.Series[float]", digits: int = 3) -> str:
    return ", ".join(with_spread(one, digits) for one in found)


def _accuracy() -> Iterator[Claim]:
    def right(level: str, method: str, dataset: str = "cub") -> "pd.Series[float]":
        return values(f"prediction_accuracy.{level}_accuracy", dataset=dataset, method=method)

    digits = [right(level, "probcbm", "digits") for level in LEVELS]
    yield Claim(
        "section 5.1",
        "Concept and class accuracy",
        "0.998, 0.998",
        _both(*digits, digits=4),
        DIGITS,
        "06",
        every(*(alike(found, 0.998) for found in digits)),
    )
    concept, label = (right(level, "probcbm") for level in LEVELS)
    cbm = right("class", "cbm")
    cbm_concept = right("concept", "cbm")
    point = right("class", "probcbm-deterministic")
    means = right("class", "probcbm-no-sampling")
    cem = right("class", "cem")
    cem_concept = right("concept", "cem")

    for claim, paper, ours, other, holds in (
        ("Concept accuracy is like a CBM's", "0.949, 0.950", concept, cbm_concept, alike),
        ("Class accuracy is above a CBM's", "0.680, 0.670", label, cbm, above),
        ("It is like that with points for embeddings", "0.680, 0.677", label, point, alike),
        ("It is like that without sampling", "0.680, 0.679", label, means, alike),
        ("CEM's class accuracy is above it", "0.759, 0.718 at 299 px", cem, label, above),
        ("Concept accuracy is above CEM's", "0.956, 0.954 at 299 px", concept, cem_concept, above),
    ):
        verdict = holds(ours, other)
        if other is cbm:
            verdict = _unless_behind(verdict, "class_accuracy", ["occlusion_trunks"])
        yield Claim("Table 1", claim, paper, _both(ours, other), "CUB", "06", verdict)
    large = partial(values, "earlier/occlusion_trunks.class_accuracy", trunk="299 px")
    pair = large(method="probcbm"), large(method="cbm")
    claim = "Class accuracy is above a CBM's"
    setting = f"{FIFTY}, at 299 px"
    yield Claim(
        "Table 1", claim, "0.718, 0.708", _both(*pair), setting, "appendix/trunks", above(*pair)
    )


def _occlusion() -> Iterator[Claim]:
    share = partial(values, "occlusion_uncertainty.share_increased")
    halves = [share(dataset="digits", method="probcbm", level=level) for level in LEVELS]
    yield Claim(
        "Figures 5a and 23",
        "Hiding half a digit raises concept and class uncertainty. We ask for most images",
        "Examples",
        _both(*halves, digits=2),
        DIGITS,
        "06",
        every(*(above(found, 0.5) for found in halves)),
    )
    yield from _most_often("Figure 6", "cub", "CUB")
    for transform in "patch", "hue":
        sweeps = [
            _steps(f"transformations.{level}_change", "amount", transform=transform).values()
            for level in LEVELS
        ]
        ends = (f"{first.mean():.2f} to {last.mean():.2f}" for first, *_, last in sweeps)
        yield Claim(
            "Figures 8 and 19",
            f"A larger {transform} change raises both uncertainties more",
            "Rises at each step",
            f"Change in the logarithm: {'; '.join(ends)}",
            "CUB",
            "06",
            every(*(above(more, less) for sweep in sweeps for less, more in pairwise(sweep))),
        )


def _steps(source: str, column: str, **where: object) -> "dict[float, pd.Series[float]]":
    """On CUB, the trials at each value of `column`, from the lowest."""
    where["dataset"] = "cub"
    steps = sorted(set(rows_of(source.partition(".")[0], **where)[column]))
    return {step: values(source, **where, **{column: step}) for step in steps}


def _errors() -> Iterator[Claim]:
    yield from _deciles("Figure 10", "cub", "CUB")

    def after(column: str, groups: int, order: str = "uncertainty") -> "pd.Series[float]":
        where = {"dataset": "cub", "method": "probcbm", "groups": groups, "order": order}
        return values(f"intervention.{column}", **where)

    full = after("accuracy", 28)
    pair = (after("accuracy", 7), after("accuracy", 7, "random"))
    left = after("class_uncertainty", 0), after("class_uncertainty", 7)
    for where, claim, paper, ours, holds in (
        (
            "Figure 11",
            "Correcting all groups gives full accuracy",
            "1",
            _both(full),
            alike(full, 1),
        ),
        (
            "Figure 11",
            "The uncertainty order beats a random one, at 7 groups",
            "Ahead",
            _both(*pair),
            above(*pair),
        ),
        (
            "Figures 11 and 12",
            "Class uncertainty falls: 0 groups, 7 groups",
            "Falls",
            _both(*left),
            above(*left),
        ),
    ):
        yield Claim(where, claim, paper, ours, "CUB", "07", holds)


def _ablations() -> Iterator[Claim]:
    def claim(where: str, text: str, paper: str, ours: str, verdict: Verdict) -> Claim:
        return Claim(where, text, paper, ours, FIFTY, "appendix/ablations", verdict)

    def span(found: "Iterable[pd.Series[float]]") -> str:
        means = [one.mean() for one in found]
        return f"{min(means):.3f} to {max(means):.3f}"

    def level(found: "dict[float, pd.Series[float]]", usual: float) -> Verdict:
        return every(*(alike(found[value], found[usual]) for value in found.keys() - {usual}))

    some = _steps("earlier/ablations.class_accuracy", "value", setting="p_replace")
    always = some.pop(1)
    ours = f"{span(some.values())}, then {always.mean():.3f}"
    verdict = every(level(some, 0.5), above(some[0.5], always))
    yield claim("Figure 14", "p_replace matters only at 1", "Level, then lower", ours, verdict)
    for setting, symbol, usual in ("concept_dim", "Dc", 16), ("class_dim", "Dy", 128):
        found = _steps("earlier/ablations.class_accuracy", "value", setting=setting)
        text = f"{symbol} hardly changes class accuracy"
        yield claim("Figure 15", text, "Level", span(found.values()), level(found, usual))
    rises = [
        _steps(f"earlier/ablations.{of}_increased", "value", setting="concept_dim").values()
        for of in LEVELS
    ]
    yield claim(
        "Figure 16",
        "Dc = 4 notices the patch least: concepts, then classes",
        "Lowest at 4",
        "; ".join(f"{least.mean():.3f} against {span(rest)}" for least, *rest in rises),
        every(*(above(other, least) for least, *rest in rises for other in rest)),
    )


def _animals() -> Iterator[Claim]:
    def found(source: str, method: str = "probcbm", **where: object) -> "pd.Series[float]":
        return values(source, dataset="awa2", method=method, **where)

    for level, paper in zip(LEVELS, ("0.975, 0.975", "0.880, 0.877"), strict=True):
        pair = [found(f"prediction_accuracy.{level}_accuracy", m) for m in ("probcbm", "cbm")]
        claim = f"{level.capitalize()} accuracy is like a CBM's"
        yield Claim(
            "Table 1", claim, f"On 50 classes: {paper}", _both(*pair), AWA, "06", alike(*pair)
        )
    yield from _most_often("Figure 17", "awa2", AWA)
    yield from _deciles("Figure 21", "awa2", AWA)
    pair = [found("intervention.accuracy", groups=4, order=by) for by in ("uncertainty", "random")]
    claim = "The uncertainty order beats a random one, at 4 groups"
    yield Claim("Figure 22", claim, "Ahead", _both(*pair), AWA, "07", above(*pair))


def _most_often(where: str, dataset: str, setting: str) -> Iterator[Claim]:
    share = partial(values, "occlusion_uncertainty.share_increased", dataset=dataset)
    for level in LEVELS:
        ours, *theirs = (share(method=method, level=level) for method in COMPARED)
        verdict = every(*(above(ours, other) for other in theirs))
        if dataset == "cub":
            tables = "occlusion_trunks", "earlier/occlusion_trunks"
            verdict = _unless_behind(verdict, "share_increased", tables, level=level)
        yield Claim(
            where,
            f"A patch raises {level} uncertainty most often: ProbCBM, CBM, MC dropout, CEM",
            "Ahead of all",
            _both(ours, *theirs, digits=2),
            setting,
            "06",
            verdict,
        )


def _unless_behind(verdict: Verdict, measure: str, tables: Iterable[str], **where: str) -> Verdict:
    """Each trunk has one trial, which reverses a lead over CBM if it has the other sign."""
    for name in tables if verdict.outcome is Outcome.HOLDS else ():
        found = rows_of(name, **where).pivot_table(measure, "trunk", ["method", "measure"])
        if (found["probcbm", "variance"] < found["cbm", "entropy"]).any():
            return Verdict(Outcome.DEPENDS, verdict.interval, "the trunk")
    return verdict


def _deciles(where: str, dataset: str, setting: str) -> Iterator[Claim]:
    tenth = partial(values, "uncertainty_deciles.accuracy", dataset=dataset, method="probcbm")
    for level in LEVELS:
        sure = tenth(level=level, decile=1)
        unsure = tenth(level=level, decile=10)
        claim = f"Uncertain {level} predictions are worse: the most and least certain tenth"
        ours = _both(sure, unsure, digits=2)
        yield Claim(where, claim, "Falls", ours, setting, "06", above(sure, unsure))
