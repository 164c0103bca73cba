"""Figures of notebooks 01 and 02: the candidates, and their scores."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.style import DATASETS, STRONG, WARNING, WEAK, by_dataset, panels, styled

OUTCOMES = {
    "kept": STRONG,
    "planted": "#88CCEE",
    "too long": WEAK,
    "repeats a class name": WARNING,
    "repeats a concept": "#DDCC77",
}


@styled
def concept_pools(table: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, 1.9 + 0.35 * table["dataset"].nunique())
    axis = axes[0, 0]
    counts = table.pivot_table("per_class", "dataset", "outcome", fill_value=0, sort=False)
    counts = counts[[outcome for outcome in OUTCOMES if outcome in counts]]
    counts.rename(index=lambda name: DATASETS[name].title).plot.barh(
        ax=axis, stacked=True, legend=False, color=[OUTCOMES[str(outcome)] for outcome in counts]
    )
    axis.invert_yaxis()
    axis.set(
        xlabel="Distinct candidates a class", ylabel="", title="What the filters keep and drop"
    )
    figure.legend(loc="outside upper center", ncols=5, fontsize=9, columnspacing=1)
    return figure


@styled
def detector_scores(table: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, 3.6)
    axis = axes[0, 0]
    for look, rows in by_dataset(table):
        axis.plot(
            rows["score"],
            1 - rows["quantile"],
            color=look.colour,
            marker=look.marker,
            markevery=10,
            label=look.title,
        )
    axis.set(
        xscale="log", xlabel="Threshold on the detector's score", ylabel="Share of candidates kept"
    )
    axis.set_title("How the detector scores each class's own candidates")
    axis.xaxis.set_major_formatter("{x:g}")
    axis.xaxis.set_minor_formatter("")
    axis.legend()
    return figure
