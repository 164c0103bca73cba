"""Figures of notebook 03: risks against their levels."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import DASHED, bar_grid, of_methods
from ulcbm_lib.plots.style import LOSSES, OUR_LOSSES, STRONG, WEAK, by_dataset, panels, styled

MEAN = {"marker": "D", "markersize": 4.5, "markerfacecolor": "white", "markeredgecolor": "black"}


@styled
def validity(table: pd.DataFrame) -> Figure:
    """The paper's Figure 1, on images that calibration did not see."""
    table = of_methods(table)
    datasets, losses = by_dataset(table), table.groupby("loss", sort=False)
    figure, axes = panels(len(datasets), len(losses), 1.3 + 1.9 * len(datasets), sharex="col")
    for row, (style, _) in zip(axes, datasets, strict=True):
        for axis, (_, everywhere) in zip(row, losses, strict=True):
            risks = everywhere[everywhere["dataset"] == style.title].dropna(subset="risk")
            titles = list(everywhere["title"].unique())
            for (title, colour), values in risks.groupby(["title", "colour"])["risk"]:
                fill = {"patch_artist": True, "boxprops": {"fc": colour, "ec": colour}}
                marks = {"showmeans": True, "meanprops": MEAN, "medianprops": {"color": "black"}}
                axis.boxplot(values, positions=[titles.index(title)], widths=0.6, **fill, **marks)
            for level in risks["alpha"].unique():
                axis.axhline(level, **DASHED)
            if risks.empty:
                axis.set_yticks([])
                axis.text(0.5, 0.5, "not measured", ha="center", transform=axis.transAxes)
            axis.set(xlim=(-0.6, len(titles) - 0.4), ymargin=0.15)
            axis.set_xticks(range(len(titles)), [title.replace(", ", ",\n") for title in titles])
        row[0].set_ylabel(f"{style.title}\nmean loss")
    for axis, (loss, _) in zip(axes[0], losses, strict=True):
        axis.set_title(LOSSES.get(str(loss), loss))
    counts = table.groupby(["dataset", "method"])["trial"].nunique()
    mean = f"the mean on unseen images, of up to {counts.max()} trials"
    figure.suptitle(f"The dashed line is the level, and a diamond is {mean}", fontsize=11)
    return figure


def validity_additions(table: pd.DataFrame) -> Figure:
    ours = table["loss"].isin(OUR_LOSSES)
    return validity(table[ours] if ours.any() else table)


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
