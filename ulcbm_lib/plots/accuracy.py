"""Figures that compare the methods' predictions."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import bar_grid, curve_grid, mark, of_methods
from ulcbm_lib.plots.style import styled


@styled
def accuracy(table: pd.DataFrame) -> Figure:
    """ULCBM's Figure 4."""
    measures = {"accuracy": "Test accuracy", "worst_class_accuracy": "Worst-class accuracy"}
    return bar_grid(of_methods(table), measures)


accuracy_additions = accuracy


@styled
def concept_auc(table: pd.DataFrame) -> Figure:
    named = of_methods(table)
    named["title"] += " (" + named["training"] + ")"
    return bar_grid(named, {"concept_auc": "Held-out concept AUC", "accuracy": "Test accuracy"})


def cca_vs_nec(table: pd.DataFrame) -> Figure:
    """ULCBM's Figure 3."""
    return _against_nec(table, cca="Compliance accuracy (CCA)")


def cca_vs_nec_additions(table: pd.DataFrame) -> Figure:
    """Under each CCA is the accuracy that bounds it."""
    return _against_nec(table, cca="Compliance accuracy (CCA)", accuracy="Test accuracy")


@styled
def _against_nec(table: pd.DataFrame, **levels: str) -> Figure:
    long = table.melt(["dataset", "method", "trial", "nec"], list(levels), "level")
    return curve_grid(long, ("nec", "Effective concepts (NEC)"), "value", levels)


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
