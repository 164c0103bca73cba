"""Figures of notebook 05: accuracy, compliance and the concept layer's fit."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulcbm_lib.plots.style import (
    METHODS,
    by_dataset,
    curve,
    legend,
    methods_in,
    over_trials,
    panels,
    styled,
)


def _bars(axis: Axes, rows: pd.DataFrame, column: str, titles: list[str]) -> None:
    """A bar for each title with rows: the mean over trials, its deviation, and its value."""
    groups = rows.groupby("title")
    means = groups[column].mean().reindex(titles).dropna()
    bars = axis.barh(
        [titles.index(title) for title in means.index],
        means,
        xerr=groups[column].std().fillna(0)[means.index],
        color=[METHODS[method].colour for method in groups["method"].first()[means.index]],
        error_kw={"linewidth": 1, "capsize": 2},
    )
    axis.bar_label(bars, fmt="%.3f", padding=3, fontsize=9)
    if means.empty:
        axis.text(0.5, 0.5, "not measured", ha="center", transform=axis.transAxes)
    axis.set_yticks(range(len(titles)), titles)
    axis.set(xlim=(0, 1.3), xticks=[0, 0.5, 1], ylim=(len(titles) - 0.4, -0.6))
    axis.grid(axis="y", visible=False)


def titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(title=[METHODS[method].title for method in table["method"]])


def bar_grid(table: pd.DataFrame, measures: dict[str, str]) -> Figure:
    datasets, titles = by_dataset(table), list(table["title"].unique())
    height = 0.6 + len(measures) * (0.6 + 0.27 * len(titles))
    figure, axes = panels(len(measures), len(datasets), height, sharey=True)
    for column, (look, rows) in zip(axes.T, datasets, strict=True):
        for axis, (measure, label) in zip(column, measures.items(), strict=True):
            _bars(axis, rows, measure, titles)
            axis.set_xlabel(label)
        column[0].set_title(look.title)
    figure.suptitle(over_trials(table), fontsize=11)
    return figure


@styled
def accuracy(table: pd.DataFrame) -> Figure:
    """The paper's Figure 4, with the controls."""
    return bar_grid(
        titled(table), {"accuracy": "Test accuracy", "worst_class_accuracy": "Worst-class accuracy"}
    )


@styled
def concept_auc(table: pd.DataFrame) -> Figure:
    titles = [
        f"{METHODS[method].title} ({how})"
        for method, how in zip(table["method"], table["training"], strict=True)
    ]
    return bar_grid(
        table.assign(title=titles),
        {"concept_auc": "Held-out concept AUC", "accuracy": "Test accuracy"},
    )


@styled
def cca_vs_nec(table: pd.DataFrame) -> Figure:
    """The paper's Figure 3, and under it the accuracy that bounds it."""
    datasets = by_dataset(table)
    figure, axes = panels(2, len(datasets), 5.6, sharex=True)
    for column, (look, rows) in zip(axes.T, datasets, strict=True):
        for axis, measure in zip(column, ("cca", "accuracy"), strict=True):
            for method in methods_in(rows):
                curve(axis, rows[rows["method"] == method], "nec", measure, METHODS[method])
        column[0].set(title=look.title, ylim=(-0.03, 1.03))
        column[1].set(xlabel="Effective concepts (NEC)", xticks=sorted(rows["nec"].unique()))
    axes[0, 0].set_ylabel("Compliance accuracy (CCA)")
    axes[1, 0].set_ylabel("Test accuracy")
    legend(figure, table)
    return figure
