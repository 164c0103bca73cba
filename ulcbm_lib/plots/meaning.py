"""Figures of what ULCBM's labels and concepts mean."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ulcbm_lib.plots.grids import DASHED, bar_grid
from ulcbm_lib.plots.style import (
    LOSSES,
    METHODS,
    STRONG,
    WARNING,
    by_dataset,
    legend,
    methods_in,
    panels,
    style_of,
    styled,
)
from ulcbm_lib.plots.uncertainty import ORDERS

SHARES = {
    "tied": "The three largest contributions lie within 2%",
    "same_labels": "The two largest have the same labels in training",
    "unlikely": "The first reason's probability is under one half",
    "in_pool": "The first reason is in the predicted class's pool",
}
TRUTHS = {"list": "by its class's list", "image": "by people's labels of it"}


@styled
def explanations(table: pd.DataFrame) -> Figure:
    long = table.melt(["dataset", "trial"], list(SHARES), "measure", "share")
    named = long.assign(title=long["measure"].map(SHARES), colour=METHODS["ulcbm"].colour)
    return bar_grid(named, {"share": "Share of the test images"}, 2)


@styled
def label_truth(table: pd.DataFrame) -> Figure:
    """A level that cannot be met has no point."""
    datasets = by_dataset(table)
    losses = list(table["loss"].unique())
    figure, axes = panels(len(datasets), len(losses), 1 + 2.7 * len(datasets), sharey=True)
    for line, (dataset, rows) in zip(axes, datasets, strict=True):
        for axis, loss in zip(line, losses, strict=True):
            levels = rows[(rows["loss"] == loss) & rows["feasible"]].groupby("alpha")
            for measure, colour in ("precision", STRONG), ("recall", WARNING):
                mean = levels[measure].mean()
                spread = levels[measure].std().fillna(0)
                label = measure.capitalize()
                axis.errorbar(mean.index, mean, spread, color=colour, marker="o", ms=4, label=label)
            whole = rows["pool_precision"].mean()
            axis.axhline(whole, label="Precision of the whole pool", **DASHED)
            axis.set(xlim=(0, 1), ylim=(0, 1.03), xlabel="Level")
            axis.set_title(LOSSES[loss].replace(", ", ",\n"))
        line[0].set_ylabel(dataset.title)
    legend(figure, table)
    return figure


@styled
def corrections(table: pd.DataFrame) -> Figure:
    """The random orders are averaged."""
    datasets = by_dataset(table)
    figure, axes = panels(len(datasets), len(TRUTHS), 1 + 3 * len(datasets), sharey="row")
    for line, (dataset, rows) in zip(axes, datasets, strict=True):
        for axis, (truth, words) in zip(line, TRUTHS.items(), strict=True):
            means = rows[rows["truth"] == truth].groupby(["method", "order", "groups"])["accuracy"]
            for method in methods_in(rows):
                style = style_of(method)
                for order, (title, dashes) in ORDERS.items():
                    curve = 100 * means.mean()[method][order]
                    label = f"{style.title}, {title.lower()}"
                    axis.plot(curve, dashes, color=style.colour, label=label)
            axis.set(title=f"An image is corrected {words}", xlabel="Groups of concepts corrected")
            axis.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        line[0].set_ylabel(f"{dataset.title}: class accuracy, %")
    legend(figure, table, columns=4)
    return figure
