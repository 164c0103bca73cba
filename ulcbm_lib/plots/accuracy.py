"""Figures that compare the methods' predictions."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, MultipleLocator

from ulcbm_lib.plots.grids import bar_grid, mark, of_methods, percent_bars
from ulcbm_lib.plots.published import published
from ulcbm_lib.plots.style import (
    JOURNAL_WIDTH,
    by_dataset,
    legend,
    lettered,
    methods_in,
    over_trials,
    panels,
    styled,
)

ACCURACIES = {"accuracy": "Test accuracy", "worst_class_accuracy": "Worst-class accuracy"}


@styled
def accuracy(table: pd.DataFrame) -> Figure:
    """ULCBM's Figure 4. An axis spans its panel's values, so that one point of accuracy shows."""
    datasets = by_dataset(table)
    methods = methods_in(table)
    height = 0.7 + len(datasets) * (0.8 + 0.25 * len(methods))
    figure, axes = panels(len(datasets), len(ACCURACIES), height, JOURNAL_WIDTH, sharey=True)
    for row, (dataset, rows) in zip(axes, datasets, strict=True):
        for axis, (measure, label) in zip(row, ACCURACIES.items(), strict=True):
            percent_bars(axis, rows, measure, methods)
            each = rows.groupby("method")[measure]
            means = each.mean()
            spreads = each.std().fillna(0)
            shares = [*(means - spreads), *(means + spreads), *published(rows, measure).values()]
            low = max(0, math.floor(100 * min(shares)) - 2)
            high = min(100, math.ceil(100 * max(shares)) + 1)
            axis.set(title=dataset.title, xlabel=f"{label}, %", xlim=(low, high))
            axis.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
            axis.xaxis.set_minor_locator(MultipleLocator(1))
            axis.grid(axis="x", which="minor", color="#F2F2F2")
    legend(figure, table)
    figure.legends[0].set_title(f"{over_trials(table)}. Each panel has its own range")
    return lettered(figure)


accuracy_additions = accuracy


@styled
def concept_auc(table: pd.DataFrame) -> Figure:
    named = of_methods(table)
    return bar_grid(named, {"concept_auc": "Held-out concept AUC", "accuracy": "Test accuracy"})


@styled
def class_sets(table: pd.DataFrame) -> Figure:
    figure = bar_grid(
        of_methods(table), {"coverage": "Coverage", "set_size": "Classes in a set"}, 2
    )
    return mark(figure, table["target"].iloc[0], "the coverage asked for", len(figure.axes) // 2)


@styled
def prediction_accuracy(table: pd.DataFrame) -> Figure:
    """ProbCBM's Table 1."""
    measures = {"concept_accuracy": "Concept accuracy", "class_accuracy": "Class accuracy"}
    return bar_grid(of_methods(table), measures)
