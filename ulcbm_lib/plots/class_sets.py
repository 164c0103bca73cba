"""The figure of the class sets: how often they hold the true class, and how large they are."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.style import METHODS, by_dataset, methods_in, panels, styled

MEASURES = {"coverage": "Coverage", "set_size": "Classes in a set"}


@styled
def class_sets(table: pd.DataFrame) -> Figure:
    datasets, methods = by_dataset(table), methods_in(table)
    height = 0.6 + len(MEASURES) * (0.6 + 0.22 * len(methods))
    figure, axes = panels(len(MEASURES), len(datasets), height, sharex="row", sharey=True)
    for column, (look, rows) in zip(axes.T, datasets, strict=True):
        for axis, (measure, label) in zip(column, MEASURES.items(), strict=True):
            for method in methods_in(rows):
                values, own = rows.loc[rows["method"] == method, measure], METHODS[method]
                axis.errorbar(
                    values.mean(),
                    methods.index(method),
                    xerr=values.std() if len(values) > 1 else 0,
                    color=own.colour,
                    marker=own.marker,
                )
            axis.set_xlabel(label)
        column[0].axvline(rows["target"].iloc[0], color="black", linestyle="--", linewidth=1)
        column[0].set_title(look.title)
    axes[0, 0].set_yticks(range(len(methods)), [METHODS[method].title for method in methods])
    axes[0, 0].set_ylim(len(methods) - 0.4, -0.6)
    figure.suptitle(
        "Mean and standard deviation over trials. The dashed line is the coverage asked for",
        fontsize=11,
    )
    return figure
