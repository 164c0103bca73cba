"""Figures of the audit: concept labels against the truth."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import bar_grid, of_methods
from ulcbm_lib.plots.style import METHODS, STRONG, WEAK, Look, by_dataset, legend, panels, styled

SCORERS = {
    "detector": METHODS["ulcbm"]._replace(title="Detector's scores"),
    "verified": METHODS["ulcbm-verified"]._replace(title="Verified scores"),
}


def _grouped_bars(
    table: pd.DataFrame, x: str, y: str, hue: str, looks: dict[str, Look], label: str
) -> Figure:
    datasets = by_dataset(table)
    bars = table.groupby("dataset").size().max()
    figure, axes = panels(1, len(datasets), 1.6 + 0.2 * bars)
    for axis, (look, rows) in zip(axes[0], datasets, strict=True):
        sns.barplot(
            rows.assign(**{hue: [looks[name].title for name in rows[hue]]}),
            x=x,
            y=y,
            hue=hue,
            palette={own.title: own.colour for own in looks.values()},
            saturation=1,
            orient="h",
            ax=axis,
        )
        for drawn in axis.containers:
            assert isinstance(drawn, BarContainer)
            axis.bar_label(drawn, fmt="%.3f", padding=3, fontsize=9)
        axis.set(title=look.title, xlim=(0, 1.15), xlabel=label, ylabel="")
        axis.get_legend().remove()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@styled
def label_quality(table: pd.DataFrame) -> Figure:
    named = table.assign(classes="Classes: " + table["classes"].astype(str))
    return _grouped_bars(named, "auc", "classes", "scorer", SCORERS, "Mean AUC; 0.5 is chance")


@styled
def scorer_designs(table: pd.DataFrame) -> Figure:
    looks = {
        "all": Look("All classes", STRONG, ""),
        "1-25": Look("Classes 1 to 25, used in development", WEAK, ""),
        "26-50": Look("Classes 26 to 50", "#44AA99", ""),
    }
    return _grouped_bars(table, "auc", "design", "classes", looks, "Mean AUC; 0.5 is chance")


@styled
def box_quality(table: pd.DataFrame) -> Figure:
    looks = {
        "holds_part": Look("The best box", STRONG, ""),
        "by_chance": Look("A random other image's box", WEAK, ""),
    }
    named = table.assign(part=table["part"] + table["box_area"].map("\narea {:.2g}".format))
    long = named.melt(["dataset", "part"], list(looks), "box", "share")
    return _grouped_bars(long, "share", "part", "box", looks, "Share that holds the marked part")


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
