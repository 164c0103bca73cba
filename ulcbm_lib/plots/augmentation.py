"""Figures of notebook 04: what augmentation adds."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ulcbm_lib.plots.style import STRONG, WARNING, WEAK, by_dataset, panels, styled


@styled
def concept_counts(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    figure, axes = panels(1, len(datasets), 3.2)
    for axis, (look, rows) in zip(axes[0], datasets, strict=True):
        target = rows["target"].min()
        rows = rows[rows["before"] <= target]
        edges = [rank - 0.5 for rank in range(1, len(rows) + 2)]
        axis.stairs(
            rows["after"], edges, fill=True, color=WARNING, linewidth=0, label="Added by pasting"
        )
        axis.stairs(rows["before"], edges, fill=True, color=WEAK, linewidth=0, label="Before")
        axis.axhline(target, color="black", linestyle="--", linewidth=1, label="Target")
        axis.set(title=look.title, xlabel="Concepts up to the target,\nrarest first")
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes[0, 0].set_ylabel("Labelled images, first trial")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@styled
def pastes(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    figure, axes = panels(1, len(datasets), 2.6, sharey=True)
    for axis, (look, rows) in zip(axes[0], datasets, strict=True):
        means = rows.groupby("outcome", sort=False)["labels"].mean()
        bars = axis.barh(
            means.index,
            means,
            color=[STRONG if outcome == "pasted" else WEAK for outcome in means.index],
        )
        axis.bar_label(bars, fmt="%.0f", padding=3)
        axis.set(title=look.title, xlabel="Labels a trial", xlim=(0, 1.25 * max(means.max(), 1)))
    axes[0, 0].invert_yaxis()
    figure.suptitle("The labels that rare concepts lack: pasted, or why not", fontsize=11)
    return figure
