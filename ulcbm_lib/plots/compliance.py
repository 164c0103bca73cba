"""Figures of concept compliance accuracy (CCA) against the number of effective concepts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from ulcbm_lib.plots.grids import DASHED, curve_grid, curves
from ulcbm_lib.plots.published import STAR, published
from ulcbm_lib.plots.style import (
    JOURNAL_WIDTH,
    by_dataset,
    legend,
    lettered,
    panels,
    style_of,
    styled,
)

NEC = "nec", "Effective concepts (NEC)"
PAPERS_FIRST_NEC = 10
APART = 0.25  # the methods' points at one NEC stand so far from each other
LEAD_TICKS = np.array([0.5, 1, 2, 5, 10, 20, 50])
SETS = {
    "top-concepts": "CCA of the highest scores",
    "positive-terms": "CCA of the positive terms",
    "accuracy": "Test accuracy",
}


@styled
def cca_vs_nec(table: pd.DataFrame) -> Figure:
    """ULCBM's Figure 3, and beside it ULCBM's lead over each method in the same trial."""
    in_range = table["nec"] >= PAPERS_FIRST_NEC
    table = table[in_range] if in_range.any() else table
    datasets = by_dataset(table)
    figure, axes = panels(len(datasets), 2, 0.9 + 2.7 * len(datasets), JOURNAL_WIDTH)
    for (left, right), (dataset, rows) in zip(axes, datasets, strict=True):
        rows = rows.assign(cca=100 * rows["cca"])
        _side_by_side(left, rows, "cca")
        if PAPERS_FIRST_NEC in set(rows["nec"]):
            for method, value in published(rows, f"cca at NEC {PAPERS_FIRST_NEC}").items():
                filled = STAR | {"color": style_of(method).colour, "label": None}
                left.plot(PAPERS_FIRST_NEC, 100 * value, **filled)
                left.plot([], [], **STAR)
        ours = rows[rows["method"] == "ulcbm"].set_index(["trial", "nec"])["cca"].rename("ours")
        rivals = rows[rows["method"] != "ulcbm"].join(ours, on=["trial", "nec"])
        _side_by_side(right, rivals.assign(lead=rivals["ours"] - rivals["cca"]), "lead")
        right.axhline(0, **DASHED)
        right.set_yscale("symlog", linthresh=1)  # so that small leads show beside large ones
        right.margins(y=0.08)
        right.yaxis.set_major_locator(FixedLocator([*(-LEAD_TICKS), 0, *LEAD_TICKS]))
        right.yaxis.set_major_formatter("{x:g}")
        left.set(title=dataset.title, ylabel="Compliance accuracy (CCA), %")
        right.set(title=f"{dataset.title}: ULCBM minus each", ylabel="Points, logarithmic beyond 1")
        for axis in left, right:
            axis.set(xlabel=NEC[1], xticks=sorted(set(rows["nec"])))
    legend(figure, table, columns=6)
    return lettered(figure)


def _side_by_side(axis: Axes, rows: pd.DataFrame, measure: str) -> None:
    numbers, methods = pd.factorize(rows["method"])
    shifts = APART * (numbers - (len(methods) - 1) / 2)
    curves(axis, rows.assign(nec=rows["nec"] + shifts), "nec", measure)


@styled
def cca_vs_nec_additions(table: pd.DataFrame) -> Figure:
    """Under the CCA of each kind of set is the accuracy that bounds it."""
    table = table.assign(level=table["set"])
    bound = table[table["level"] == table["level"].iloc[0]]
    both = pd.concat([table, bound.assign(level="accuracy", cca=bound["accuracy"])])
    return curve_grid(both, NEC, "cca", {level: SETS[level] for level in both["level"].unique()})
