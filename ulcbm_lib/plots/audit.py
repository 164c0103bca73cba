"""Figures of the audit: concept labels against the truth."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import bar_grid, of_methods
from ulcbm_lib.plots.style import METHODS, Look, by_dataset, legend, panels, styled

SCORERS = {
    "detector": METHODS["ulcbm"]._replace(title="Detector's scores"),
    "verified": METHODS["ulcbm-verified"]._replace(title="Verified scores"),
}


@styled
def label_audit(table: pd.DataFrame) -> Figure:
    measures = {
        "auc": "Mean AUC of the scores",
        "precision": "Share of the labels that are true",
        "recall": "Share of the true concepts kept",
        "false_presence": "Share of an image's absent concepts kept",
        "decoys_kept": "Share of the planted decoys kept",
    }
    return bar_grid(
        of_methods(table), {m: t for m, t in measures.items() if table[m].notna().any()}
    )


@styled
def trade_off(table: pd.DataFrame) -> Figure:
    """A line sweeps the level of false presence. A star is the paper's control."""
    measures = {
        "recall": "True concepts kept",
        "div": "Diversity loss",
        "accuracy": "Test accuracy",
    }
    datasets = by_dataset(table)
    figure, axes = panels(len(datasets), len(measures), 0.9 + 2.6 * len(datasets), sharex=True)
    for row, (look, rows) in zip(axes, datasets, strict=True):
        for axis, (measure, title) in zip(row, measures.items(), strict=True):
            for scorer, own in SCORERS.items():
                _sweep(axis, rows[rows["scorer"] == scorer], measure, own)
            axis.set_ylabel(f"{look.title}\n{title}" if axis is row[0] else title)
        row[0].set_ylim(-0.03, 1.06)
        row[2].set_ylim(rows["accuracy"].mean() - 0.1, rows["accuracy"].mean() + 0.1)
        level = rows.loc[rows["control"] == "paper", "alpha"].iloc[0]
        row[1].axhline(level, color="black", linestyle="--", linewidth=1, label="Diversity's level")
    for axis in axes[-1]:
        axis.set(xlabel="False presence on unseen images", xlim=(-0.03, 1.03))
    legend(figure, table)
    figure.legends[0].set_title(f"Means of {table['trial'].nunique()} trials")
    return figure


def _sweep(axis: Axes, rows: pd.DataFrame, measure: str, look: Look) -> None:
    means = rows.groupby(["control", "alpha"])[["false_presence", measure]].mean()
    swept, paper = (means.loc[[control]].to_numpy().T for control in ("false_presence", "paper"))
    axis.plot(*swept, color=look.colour, marker=look.marker, markersize=4, label=look.title)
    axis.plot(*paper, "*", color=look.colour, markersize=13, label=f"{look.title}, paper's control")
