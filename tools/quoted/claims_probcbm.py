"""ProbCBM's claims, each with the rule that gives its verdict."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from tools.quoted.lookup import table, values, with_spread
from tools.quoted.probcbm import COMPARED, LEVELS
from tools.quoted.verdicts import ONE_TRIAL, Claim, above, alike, every

NO_AWA2 = "we have no copy of AwA2"
EXAMPLES = "the notebook draws such examples, and they hold no measure to test"


def claims() -> Iterator[Claim]:
    yield Claim("Figures 1 to 3", "The idea and the model", "", "", "", "06", "they are diagrams")
    yield from _accuracy()
    yield from _occlusion()
    yield from _errors()
    yield from _ablations()
    for where, claim in (
        ("Figures 4, 7a and 24", "Uncertainty follows what a picture shows"),
        ("Figures 5b, 9 and 20", "Ambiguous pictures have wider embeddings"),
        ("Figures 13 and 18, Table 2", "The digits, their classes, and transformed images"),
    ):
        yield Claim(where, claim, "Examples", "", "CUB, `digits`", "06", EXAMPLES)
    for where, claim, paper in (
        (
            "Table 1",
            "ProbCBM's concept and class accuracy match a CBM's",
            "0.975, 0.880; 0.975, 0.877",
        ),
        ("Figure 17", "Occlusion raises its uncertainty most often", ""),
        ("Figure 21", "Uncertain predictions are wrong more often", ""),
        ("Figure 22", "The uncertainty order corrects faster", ""),
        ("Figures 7b and 25, Table 3", "Examples, and the groups of attributes", ""),
    ):
        yield Claim(where, claim, paper, "", "AwA2", "06", NO_AWA2)
    sizes = "ProbCBM has fewer parameters than CEM", "12.5 and 15.6 million", ""
    yield Claim("section 5.2.2", *sizes, "CUB", "06", "our CEM is not its authors' network")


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
        "`digits`",
        "06",
        every(*(alike(found, 0.998) for found in digits)),
    )
    concept, label = (right(level, "probcbm") for level in LEVELS)
    cbm, cbm_concept = right("class", "cbm"), right("concept", "cbm")
    point, means = right("class", "probcbm-deterministic"), right("class", "probcbm-no-sampling")
    cem, cem_concept = right("class", "cem"), right("concept", "cem")

    for claim, paper, ours, other, holds in (
        ("Concept accuracy is like a CBM's", "0.949, 0.950", concept, cbm_concept, alike),
        ("Class accuracy is above a CBM's", "0.680, 0.670", label, cbm, above),
        ("It is like that with points for embeddings", "0.680, 0.677", label, point, alike),
        ("It is like that without sampling", "0.680, 0.679", label, means, alike),
        ("CEM's class accuracy is above it", "0.759, 0.718 at 299 px", cem, label, above),
        ("Concept accuracy is above CEM's", "0.956, 0.954 at 299 px", concept, cem_concept, above),
    ):
        yield Claim("Table 1", claim, paper, _both(ours, other), "CUB", "06", holds(ours, other))
    large = partial(values, "occlusion_trunks.class_accuracy", trunk="299 px")
    pair = large(method="probcbm"), large(method="cbm")
    claim, setting = "Class accuracy is above a CBM's", "CUB at 299 px, one trial"
    yield Claim(
        "Table 1", claim, "0.718, 0.708", _both(*pair), setting, "appendix/ablations", above(*pair)
    )


def _occlusion() -> Iterator[Claim]:
    share = partial(values, "occlusion_uncertainty.share_increased")
    halves = [share(dataset="digits", method="probcbm", level=level) for level in LEVELS]
    yield Claim(
        "Figures 5a and 23",
        "Hiding half a digit raises concept and class uncertainty. We ask for most images",
        "Examples",
        _both(*halves, digits=2),
        "`digits`",
        "06",
        every(*(above(found, 0.5) for found in halves)),
    )
    for level in LEVELS:
        ours, *theirs = (share(dataset="cub", method=method, level=level) for method in COMPARED)
        yield Claim(
            "Figure 6",
            f"A patch raises {level} uncertainty most often: ProbCBM, CBM, MC dropout, CEM",
            "Ahead of all",
            _both(ours, *theirs, digits=2),
            "CUB",
            "06",
            every(*(above(ours, other) for other in theirs)),
        )
    for transform in "patch", "hue":
        sweep = [
            values(f"transformations.{level}_change", dataset="cub", transform=transform)
            for level in LEVELS
        ]
        yield Claim(
            "Figures 8 and 19",
            f"A larger {transform} change raises both uncertainties more",
            "Rises at each step",
            "Change in the logarithm: "
            + "; ".join(f"{found.iloc[0]:.2f} to {found.iloc[-1]:.2f}" for found in sweep),
            "CUB, one trial",
            "06",
            ONE_TRIAL,
        )


def _errors() -> Iterator[Claim]:
    for level in LEVELS:
        tenth = partial(values, "uncertainty_deciles.accuracy", dataset="cub", method="probcbm")
        sure, unsure = tenth(level=level, decile=1), tenth(level=level, decile=10)
        claim = f"Uncertain {level} predictions are worse: the most and least certain tenth"
        ours = _both(sure, unsure, digits=2)
        yield Claim("Figure 10", claim, "Falls", ours, "CUB", "06", above(sure, unsure))

    def after(column: str, groups: int, order: str = "uncertainty") -> "pd.Series[float]":
        where = {"dataset": "cub", "method": "probcbm", "groups": groups, "order": order}
        return values(f"intervention.{column}", **where)

    full, pair = after("accuracy", 28), (after("accuracy", 7), after("accuracy", 7, "random"))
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
    rows = table("ablations").query("dataset == 'cub'")
    about = "CUB, one trial", "appendix/ablations", ONE_TRIAL

    def span(found: "pd.Series[float]") -> str:
        return f"{found.min():.3f} to {found.max():.3f}"

    replace = rows.query("setting == 'p_replace'").set_index("value")["class_accuracy"]
    some, always = replace[replace.index < 1], replace.loc[1.0]
    yield Claim(
        "Figure 14",
        "p_replace matters only at 1",
        "Level, then lower",
        f"{span(some)}, then {always:.3f}",
        *about,
    )
    for setting, symbol in ("concept_dim", "Dc"), ("class_dim", "Dy"):
        found = rows.loc[rows["setting"] == setting, "class_accuracy"]
        claim = f"{symbol} hardly changes class accuracy"
        yield Claim("Figure 15", claim, "Level", span(found), *about)
    rises = rows.query("setting == 'concept_dim'").set_index("value")
    both = rises[["concept_increased", "class_increased"]]
    yield Claim(
        "Figure 16",
        "Dc = 4 notices the patch least: concepts, then classes",
        "Lowest at 4",
        "; ".join(f"{own.iloc[0]:.3f} against {span(own.iloc[1:])}" for _, own in both.items()),
        *about,
    )
