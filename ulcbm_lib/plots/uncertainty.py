"""Figures of notebooks 06 and 07: ProbCBM and its baselines."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ulcbm_lib.plots.grids import DASHED, bar_grid, curve_grid, mark, of_methods, percent_bars
from ulcbm_lib.plots.published import STAR, published
from ulcbm_lib.plots.style import (
    JOURNAL_WIDTH,
    by_dataset,
    legend,
    lettered,
    methods_in,
    over_trials,
    panels,
    style_of,
    styled,
)

LEVELS = {"concept": "Concept uncertainty", "class": "Class uncertainty"}
ORDERS = {"uncertainty": ("Most uncertain first", "-"), "random": ("Random order", "--")}
TRANSFORMS = {"patch": "Grey patch: its side in pixels", "hue": "Hue: share of a full turn"}


@styled
def occlusion_uncertainty(table: pd.DataFrame) -> Figure:
    """The paper's Figures 6 and 17, whose values it does not print."""
    datasets = by_dataset(table)
    methods = methods_in(table)
    height = 1 + len(datasets) * (0.45 + 0.27 * len(methods))
    figure, axes = panels(len(datasets), 2, height, JOURNAL_WIDTH, sharex=True, sharey=True)
    for row, (dataset, rows) in zip(axes, datasets, strict=True):
        for axis, level in zip(row, LEVELS, strict=True):
            percent_bars(axis, rows[rows["level"] == level], "share_increased", methods)
            axis.axvline(50, label="Chance", **DASHED)
            axis.set(title=dataset.title, xlim=(0, 100))
    for axis, level in zip(axes[-1], LEVELS, strict=True):
        axis.set_xlabel(f"Images whose {level} uncertainty rises, %")
    legend(figure, table)
    return lettered(figure)


@styled
def occlusion_parts(table: pd.DataFrame) -> Figure:
    labels = {
        "covered": "Concepts whose part the patch covers: share that rise",
        "in view": "Concepts whose part stays in view: share that rise",
    }
    keys = ["dataset", "method", "trial"]
    wide = table.pivot_table("share_increased", keys, "part", sort=False).reset_index()
    return mark(bar_grid(of_methods(wide), labels), 0.5, "chance")


@styled
def occlusion_sizes(table: pd.DataFrame) -> Figure:
    labels = {level: f"{title}:\nshare where it rises" for level, title in LEVELS.items()}
    x = "size", "Share of the side hidden"
    figure = curve_grid(table, x, "share_increased", labels, ylim=(0, 1.03))
    for axis in figure.axes:
        axis.axhline(0.5, **DASHED)
    figure.legends[0].set_title(f"{over_trials(table)}. The dashed line is chance")
    return figure


@styled
def transformations(table: pd.DataFrame) -> Figure:
    """The paper's Figure 8."""
    figure, axes = panels(2, len(TRANSFORMS), 5.2, sharex="col", sharey="row")
    for (top, bottom), transform in zip(axes.T, TRANSFORMS, strict=True):
        for style, rows in by_dataset(table[table["transform"] == transform]):
            rows = rows.groupby("amount", as_index=False).mean(numeric_only=True)
            x = rows["amount"]
            mean = rows["concept_change"]
            spread = rows["concept_spread"]
            top.plot(x, mean, color=style.colour, marker=style.marker, label=style.title)
            top.fill_between(x, mean - spread, mean + spread, color=style.colour, alpha=0.15)
            bottom.plot(x, rows["class_change"], color=style.colour, marker=style.marker)
        bottom.set_xlabel(TRANSFORMS[transform])
    for axis, title in zip(axes[:, 0], LEVELS.values(), strict=True):
        axis.set_ylabel(f"{title}:\nchange in its logarithm")
    title = f"{_swept(table)}. The shade is the standard deviation over concepts"
    figure.legend(loc="outside upper center", handles=axes[0, 0].lines, ncols=3, title=title)
    return figure


@styled
def uncertainty_changes(table: pd.DataFrame) -> Figure:
    """The paper's Figure 19. Each violin is drawn from evenly spaced quantiles over the images."""
    datasets = by_dataset(table)
    figure, axes = panels(len(datasets), len(TRANSFORMS), 0.5 + 2.5 * len(datasets), sharey="row")
    for row, (style, rows) in zip(axes, datasets, strict=True):
        for axis, transform in zip(row, TRANSFORMS, strict=True):
            chosen = rows[rows["transform"] == transform]
            amounts = chosen["amount"].map("{:g}".format)
            sns.violinplot(
                x=amounts,
                y=chosen["change"],
                ax=axis,
                color=style.colour,
                cut=0,
                density_norm="width",
            )
            axis.axhline(0, **DASHED)
            axis.set(xlabel=TRANSFORMS[transform], ylabel=f"{style.title}\nchange in logarithm")
    figure.suptitle(f"Each image's change in concept uncertainty. {_swept(table)}", fontsize=11)
    return figure


def _swept(table: pd.DataFrame) -> str:
    trials = table["trial"].nunique() if "trial" in table else 1
    which = f"mean of {trials} trials" if trials > 1 else "first trial"
    return f"ProbCBM, {which}, up to {table['images'].max()} test images"


@styled
def uncertainty_deciles(table: pd.DataFrame) -> Figure:
    """The paper's Figure 10."""
    labels = {level: f"{level.capitalize()} accuracy" for level in LEVELS}
    x = "decile", "Tenth of the images, by rising uncertainty"
    return curve_grid(table, x, "accuracy", labels)


@styled
def intervention(table: pd.DataFrame) -> Figure:
    """The paper's Figure 11. The random orders of a trial are averaged first."""
    datasets = by_dataset(table)
    height = 1 + 2.9 * len(datasets)
    figure, axes = panels(len(datasets), 2, height, JOURNAL_WIDTH, width_ratios=[5, 3])
    for (rising, falling), (dataset, rows) in zip(axes, datasets, strict=True):
        keys = ["method", "order", "trial", "groups"]
        means = rows.groupby(keys, as_index=False)[["accuracy", "class_uncertainty"]].mean()
        means["accuracy"] *= 100
        for method in reversed(methods_in(means)):  # so that ProbCBM lies on top
            for order, (_, line) in ORDERS.items():
                chosen = means[(means["method"] == method) & (means["order"] == order)]
                _band(rising, chosen, "accuracy", method, line)
                if method.startswith("prob") and order == "uncertainty":
                    _band(falling, chosen, "class_uncertainty", method, line)
        for method in methods_in(means):
            rising.plot([], [], color=style_of(method).colour, label=style_of(method).title)
        for title, line in ORDERS.values():
            rising.plot([], [], line, color="black", label=title)
        if start := published(rows, "class_accuracy").get("probcbm"):
            star = STAR | {"label": "Published for ProbCBM"}
            rising.plot([0, means["groups"].max()], [100 * start, 100], **star)
        rising.set(title=dataset.title, ylabel="Class accuracy, %")
        falling.set(title="ProbCBM's uncertainty", ylabel="Mean class uncertainty")
        for axis in rising, falling:
            axis.set_xlabel("Groups of concepts corrected")
            axis.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    legend(figure, table, columns=4)
    return lettered(figure)


def _band(axis: Axes, rows: pd.DataFrame, measure: str, method: str, line: str) -> None:
    groups = rows.groupby("groups")[measure]
    colour = style_of(method).colour
    mean = groups.mean()
    spread = groups.std().fillna(0)
    axis.plot(mean, line, color=colour, linewidth=1.5)
    axis.fill_between(mean.index, mean - spread, mean + spread, color=colour, alpha=0.15, lw=0)


intervention_additions = intervention
