"""Figures of the candidates, their scores, and what pasting adds."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ulcbm_lib.plots.grids import bar_grid
from ulcbm_lib.plots.style import STRONG, WARNING, WEAK, by_dataset, panels, styled


def _outcomes(table: pd.DataFrame, good: str, column: str, label: str, digits: int) -> Figure:
    colours = [STRONG if outcome == good else WEAK for outcome in table["outcome"]]
    return bar_grid(table.assign(title=table["outcome"], colour=colours), {column: label}, digits)


@styled
def concept_pools(table: pd.DataFrame) -> Figure:
    return _outcomes(table, "kept", "per_class", "Candidates a class", 1)


@styled
def detector_scores(table: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 1, 3.6)
    axis = axes[0, 0]
    for style, rows in by_dataset(table):
        drawn = {"color": style.colour, "marker": style.marker, "markevery": 10}
        axis.plot(rows["score"], 1 - rows["quantile"], label=style.title, **drawn)
    axis.set(xscale="log", xlabel="Threshold on the score", ylabel="Share of candidates kept")
    axis.xaxis.set_major_formatter("{x:g}")
    axis.xaxis.set_minor_formatter("")
    axis.legend()
    return figure


@styled
def concept_counts(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    figure, axes = panels(1, len(datasets), 3.2)
    for axis, (style, rows) in zip(axes[0], datasets, strict=True):
        target = rows["target"].min()
        rows = rows[rows["before"] <= target]
        edges = [rank - 0.5 for rank in range(1, len(rows) + 2)]
        axis.stairs(
            rows["after"], edges, fill=True, color=WARNING, linewidth=0, label="Added by pasting"
        )
        axis.stairs(rows["before"], edges, fill=True, color=WEAK, linewidth=0, label="Before")
        axis.axhline(target, color="black", linestyle="--", linewidth=1, label="Target")
        axis.set(title=style.title, xlabel="Concepts up to the target,\nrarest first")
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes[0, 0].set_ylabel("Labelled images, first trial")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@styled
def pastes(table: pd.DataFrame) -> Figure:
    return _outcomes(table, "pasted", "labels", "Labels that rare concepts lack", 0)
