"""Figures of notebook 03: risks against their levels."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import DASHED, bar_grid, name_rows, write_at_the_side
from ulcbm_lib.plots.published import STAR, published
from ulcbm_lib.plots.style import (
    JOURNAL_WIDTH,
    LOSSES,
    STRONG,
    WEAK,
    by_dataset,
    legend,
    lettered,
    methods_in,
    panels,
    style_of,
    styled,
)

MEAN: dict[str, Any] = {
    "marker": "D",
    "markersize": 4,
    "markerfacecolor": "white",
    "markeredgecolor": "black",
}
MOST_POINTS = 20  # trials; more are drawn as a box


def validity(table: pd.DataFrame) -> Figure:
    """The paper's Figure 1, on images that calibration did not see."""
    return _risks(table[table["controlled"].astype(bool)])


def validity_additions(table: pd.DataFrame) -> Figure:
    others = ~table["controlled"].astype(bool)
    return _risks(table[others] if others.any() else table)


@styled
def _risks(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    methods = methods_in(table)
    losses = list(table["loss"].unique())
    height = 1.1 + len(datasets) * (0.6 + 0.33 * len(methods))
    figure, axes = panels(
        len(datasets), len(losses), height, JOURNAL_WIDTH, sharex=True, sharey=True
    )
    for row, (dataset, rows) in zip(axes, datasets, strict=True):
        for axis, loss in zip(row, losses, strict=True):
            risks = rows[rows["loss"] == loss].dropna(subset="risk")
            for method, values in risks.groupby("method")["risk"]:
                _trials(axis, values, methods.index(str(method)), style_of(str(method)).colour)
            for method, value in published(rows, loss).items():
                axis.plot(value, methods.index(method) + 0.3, **STAR)
            for level in risks["alpha"].unique():
                axis.axvline(level, label="Level", **DASHED)
            name_rows(axis, methods)
            axis.set(title=dataset.title, xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])
    for axis, loss in zip(axes[-1], losses, strict=True):
        axis.set_xlabel(LOSSES.get(loss, loss).replace(", ", ",\n"))
    legend(figure, table, columns=5)
    figure.legends[0].set_title("Mean loss on unseen images. A method has one threshold a trial")
    return lettered(figure)


def _trials(axis: Axes, risks: "pd.Series[float]", place: int, colour: str) -> None:
    if len(risks) > MOST_POINTS:
        axis.boxplot(
            risks,
            positions=[place],
            orientation="horizontal",
            widths=0.6,
            whis=(0, 100),
            patch_artist=True,
            boxprops={"facecolor": colour, "edgecolor": colour},
            medianprops={"linewidth": 0},
            manage_ticks=False,
            label=f"Quartiles and range of {len(risks)} trials",
        )
    else:
        places = place + np.linspace(-0.3, 0.3, len(risks) + 2)[1:-1]
        axis.plot(risks, places, "o", color=colour, markersize=4, label="One trial")
    axis.plot(risks.mean(), place, linestyle="", label="Mean", **MEAN)
    write_at_the_side(axis, place, f"{risks.mean():.3f}")


@styled
def binding_loss(table: pd.DataFrame) -> Figure:
    binds = table.groupby(["dataset", "loss"])["binds"].transform("mean") > 0.5
    titles = table["loss"].replace(LOSSES) + table["feasible"].map(
        {True: "", False: " (infeasible)"}
    )
    named = table.assign(title=titles, colour=binds.map({True: STRONG, False: WEAK}))
    figure = bar_grid(named, {"share_kept": "Share of the pool kept"}, 2)
    figure.suptitle(
        "What each level alone would keep; the dark bar sets the threshold", fontsize=11
    )
    return figure


@styled
def dropped_concepts(table: pd.DataFrame) -> Figure:
    """The paper's Figure 2, over all images."""
    titles = {
        "absent_of_all": "Absent, of all candidates",
        "absent_of_dropped": "Absent, of those dropped",
        "dropped_of_absent": "Dropped, of the absent",
    }
    long = table.melt(["dataset", "trial"], list(titles), "title", "share")
    return bar_grid(long.assign(title=long["title"].map(titles), colour=STRONG), {"share": "Share"})


@styled
def level_sweep(table: pd.DataFrame) -> Figure:
    losses = list(table["loss"].unique())
    figure, axes = panels(2, len(losses), 5.4, sharex=True, sharey="row")
    for (top, bottom), loss in zip(axes.T, losses, strict=True):
        top.plot([0, 1], [0, 1], label="Risk equal to the level", **DASHED)
        for style, rows in by_dataset(table[table["loss"] == loss]):
            means = rows.groupby("alpha")[["risk", "share_kept", "feasible"]].mean()
            means = means[means["feasible"] == 1]
            drawn = {"color": style.colour, "marker": style.marker, "markersize": 4}
            top.plot(means["risk"], label=style.title, **drawn)
            bottom.plot(means["share_kept"], **drawn)
        top.set_title(LOSSES.get(loss, loss))
        bottom.set_xlabel("Level (infeasible ones left out)")
    axes[0, 0].set_ylabel("Mean loss on unseen images")
    axes[1, 0].set_ylabel("Share of the pool kept")
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, fontsize=9
    )
    return figure
