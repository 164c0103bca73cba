"""Figures of notebook 03: risks against their levels."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ulcbm_lib.plots.style import (
    LOSSES,
    METHODS,
    STRONG,
    WEAK,
    by_dataset,
    methods_in,
    panels,
    styled,
)

MEAN: dict[str, Any] = {
    "marker": "D",
    "markersize": 4.5,
    "markerfacecolor": "white",
    "markeredgecolor": "black",
}


@styled
def validity(table: pd.DataFrame) -> Figure:
    """The paper's Figure 1, on images that calibration did not see."""
    datasets = by_dataset(table)
    losses = [loss for loss in LOSSES if loss in set(table["loss"])]
    figure, axes = panels(len(datasets), len(losses), 1.3 + 1.9 * len(datasets), sharex="col")
    for row, (look, rows) in zip(axes, datasets, strict=True):
        for axis, loss in zip(row, losses, strict=True):
            risks = rows[(rows["loss"] == loss) & rows["risk"].notna()]
            methods = methods_in(table[table["loss"] == loss])
            for method in methods_in(risks):
                colour = METHODS[method].colour
                axis.boxplot(
                    risks.loc[risks["method"] == method, "risk"],
                    positions=[methods.index(method)],
                    manage_ticks=False,
                    widths=0.6,
                    patch_artist=True,
                    boxprops={"facecolor": colour, "edgecolor": colour},
                    medianprops={"color": "black"},
                    flierprops={"markersize": 3},
                    showmeans=True,
                    meanprops=MEAN,
                )
            if len(risks):
                axis.axhline(risks["alpha"].iloc[0], color="black", linestyle="--", linewidth=1)
            else:
                axis.set_yticks([])
                axis.text(0.5, 0.5, "not measured", ha="center", transform=axis.transAxes)
            axis.margins(y=0.15)
            axis.set_xlim(-0.6, len(methods) - 0.4)
            titles = [METHODS[method].title for method in methods]
            axis.set_xticks(range(len(methods)), titles, rotation=30, ha="right")
        row[0].set_ylabel(f"{look.title}\nmean loss")
    for axis, loss in zip(axes[0], losses, strict=True):
        axis.set_title(LOSSES[loss])
    trials = table["trial"].nunique()
    handles = [
        Line2D([], [], color="black", linestyle="--", linewidth=1, label="Risk level"),
        Line2D([], [], linestyle="", label=f"Mean of {trials} trials, on unseen images", **MEAN),
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    return figure


@styled
def binding_loss(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    figure, axes = panels(1, len(datasets), 2.6, sharey=True)
    for axis, (look, rows) in zip(axes[0], datasets, strict=True):
        means = rows.groupby("loss", sort=False)[["share_kept", "binds", "feasible"]].mean()
        bars = axis.barh(
            [LOSSES[loss] for loss in means.index],
            means["share_kept"] * (means["feasible"] > 0),
            color=[STRONG if share > 0.5 else WEAK for share in means["binds"]],
        )
        labels = [
            f"{share:.2f}" if feasible else "infeasible"
            for share, feasible in zip(means["share_kept"], means["feasible"], strict=True)
        ]
        axis.bar_label(bars, labels, padding=3)
        axis.set(
            title=look.title, xlim=(0, 1.2), xticks=[0, 0.5, 1], xlabel="Share of the pool kept"
        )
    axes[0, 0].invert_yaxis()
    figure.suptitle(
        "What each level alone would keep; the dark bar sets the threshold", fontsize=11
    )
    return figure


@styled
def level_sweep(table: pd.DataFrame) -> Figure:
    losses = list(table["loss"].unique())
    figure, axes = panels(2, len(losses), 5.4, sharex=True, sharey="row")
    for (top, bottom), loss in zip(axes.T, losses, strict=True):
        top.plot(
            [0, 1],
            [0, 1],
            color="black",
            linestyle="--",
            linewidth=1,
            label="Risk equal to the level",
        )
        for look, rows in by_dataset(table[table["loss"] == loss]):
            means = rows.groupby("alpha")[["risk", "share_kept", "feasible"]].mean()
            means = means[means["feasible"] == 1]
            for axis, column in ((top, "risk"), (bottom, "share_kept")):
                axis.plot(
                    means[column],
                    color=look.colour,
                    marker=look.marker,
                    markersize=4,
                    label=look.title,
                )
        top.set_title(LOSSES[loss])
        bottom.set_xlabel("Level (infeasible ones left out)")
    axes[0, 0].set_ylabel("Mean loss on unseen images")
    axes[1, 0].set_ylabel("Share of the pool kept")
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, fontsize=9
    )
    return figure
