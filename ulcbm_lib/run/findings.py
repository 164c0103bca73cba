"""What a run's tables show of the papers' five main claims, as sentences for its report.

A method is said to be ahead only where the 95% interval of its lead lies above zero.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd
from scipy import stats

from ulcbm_lib.plots.style import LOSSES, style_of

Interval = tuple[float, float]
ULCBMS_RIVALS = ("vlg-cbm", "labo")


class Finding(NamedTuple):
    headline: str
    details: str = ""


def validity(rows: pd.DataFrame, _: pd.DataFrame) -> Finding:
    ours = rows[(rows["method"] == "ulcbm") & rows["controlled"]]
    parts = []
    missed = False
    for loss, trials in ours.groupby("loss", sort=False):
        level = trials["alpha"].iloc[0]
        name = LOSSES[str(loss)].partition(",")[0].lower()
        parts.append(f"{name} {trials['risk'].mean():.3f} against {level:g}")
        missed |= _interval(trials["risk"] - level)[0] > 0
    splits = ours["trial"].nunique()
    if splits == 1:
        headline = "One calibration cannot test ULCBM's guarantee."
    else:
        headline = f"ULCBM's guarantee {'fails' if missed else 'holds'} over {splits} calibrations."
    details = f"Its mean losses are: {', '.join(parts)}."
    if len(baselines := rows[rows["method"] != "ulcbm"]):
        details += f" The baselines have {_trials(baselines)}."
    return Finding(headline, details)


def cca_vs_nec(rows: pd.DataFrame, leads: pd.DataFrame) -> Finding:
    size = rows["nec"].max()
    ours = rows[(rows["method"] == "ulcbm") & (rows["nec"] == size)]
    return Finding(
        f"With {size} concepts a class, ULCBM's CCA is {ours['cca'].mean():.1%}. "
        + _ranking(_ulcbms_leads(leads, "cca", size), ours),
        f"That class layer's accuracy is {ours['accuracy'].mean():.1%}.",
    )


def accuracy(rows: pd.DataFrame, leads: pd.DataFrame) -> Finding:
    means = rows.groupby("method")["accuracy"].mean()
    ranking = _ranking(_ulcbms_leads(leads, "accuracy"), rows)
    return Finding(
        f"ULCBM's accuracy is {means['ulcbm']:.1%}. {ranking}",
        f"A linear probe, which has no concepts, gets {means['linear-probe']:.1%}."
        if "linear-probe" in means
        else "",
    )


def occlusion_uncertainty(rows: pd.DataFrame, _: pd.DataFrame) -> Finding:
    shares = rows.pivot_table("share_increased", "trial", ["level", "method"])
    rankings = []
    for level in "concept", "class":
        rivals = shares[level].drop(columns="probcbm")
        leads = {name: _interval(shares[level]["probcbm"] - rivals[name]) for name in rivals}
        rankings.append(_ranking(leads, rows))
    of_concepts, of_class = rankings
    return Finding(
        f"Hiding something raises ProbCBM's concept uncertainty in "
        f"{shares['concept']['probcbm'].mean():.0%} of the images, and its class uncertainty in "
        f"{shares['class']['probcbm'].mean():.0%}.",
        of_class if of_class == of_concepts else f"Concepts: {of_concepts} Class: {of_class}",
    )


def intervention(rows: pd.DataFrame, _: pd.DataFrame) -> Finding:
    ours = rows[rows["method"] == "probcbm"]
    groups = ours["groups"].max()
    step = max(1, groups // 4)
    start = ours.loc[ours["groups"] == 0, "accuracy"].mean()
    after = ours[ours["groups"] == step].pivot_table("accuracy", "trial", "order")
    reached = after["uncertainty"].mean()
    correcting = f"Correcting the most uncertain {step} of {groups} groups of concepts"
    if f"{reached:.1%}" == f"{start:.1%}":
        return Finding(f"{correcting} leaves ProbCBM's accuracy at {start:.1%}.")
    lead = {"a random order": _interval(after["uncertainty"] - after["random"])}
    return Finding(
        f"{correcting} takes ProbCBM's accuracy from {start:.1%} to {reached:.1%}.",
        f"A random order gives {after['random'].mean():.1%}. {_ranking(lead, ours)}",
    )


def _ulcbms_leads(
    leads: pd.DataFrame, measure: str, size: int | None = None
) -> dict[str, Interval]:
    rows = leads[(leads["method"] == "ulcbm") & (leads["measure"] == measure)]
    rows = rows[rows["nec"] == size] if size else rows[rows["nec"].isna()]
    rows = rows[rows["rival"].isin(ULCBMS_RIVALS)]
    return {row["rival"]: (row["low"], row["high"]) for row in rows.to_dict("records")}


def _ranking(leads: Mapping[str, Interval], rows: pd.DataFrame) -> str:
    def names(rivals: list[str], last_word: str) -> str:
        *first, last = (style_of(rival).title.removeprefix("CBM, ") for rival in rivals)
        return f"{', '.join(first)} {last_word} {last}" if first else last

    ahead = [rival for rival, (low, _) in leads.items() if low > 0]
    behind = [rival for rival, (_, high) in leads.items() if high < 0]
    level = [rival for rival in leads if rival not in ahead + behind]
    sentences = []
    if ahead:
        sentences.append(f"It is ahead of {names(ahead, 'and')}.")
    if behind:
        sentences.append(f"It is behind {names(behind, 'and')}.")
    if level:
        trials = _trials(rows).capitalize()
        sentences.append(f"{trials} cannot rank it against {names(level, 'or')}.")
    return " ".join(sentences)


def _trials(rows: pd.DataFrame) -> str:
    count = rows["trial"].nunique()
    return {1: "one trial", 2: "two trials", 3: "three trials"}.get(count, f"{count} trials")


def _interval(differences: "pd.Series[float]") -> Interval:
    """Student's 95% interval of the mean."""
    if len(differences) < 2:
        return math.nan, math.nan
    reach = stats.t.ppf(0.975, len(differences) - 1) * differences.sem()
    return differences.mean() - reach, differences.mean() + reach
