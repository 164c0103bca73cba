"""Figures of the appendix's ablations: ProbCBM with one setting changed."""

import pandas as pd
import seaborn as sns
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from ulcbm_lib.plots.style import METHODS, WEAK, by_dataset, legend, panels, style_of, styled

ABLATED = {"p_replace": "p_replace", "concept_dim": "Dc", "class_dim": "Dy"}
MEASURES = {"variance": "own uncertainty", "entropy": "entropy"}


@styled
def ablations(table: pd.DataFrame) -> Figure:
    """The paper's Figures 14 to 16."""
    datasets = by_dataset(table)
    figure, axes = panels(2 * len(datasets), len(ABLATED), 0.7 + 4.2 * len(datasets), sharey="row")
    measures = {"accuracy": "accuracy", "increased": "rises under occlusion"}
    for pair, (style, rows) in zip(axes.reshape(len(datasets), 2, -1), datasets, strict=True):
        for row, measure in zip(pair, measures, strict=True):
            for axis, setting in zip(row, ABLATED, strict=True):
                chosen = rows[rows["setting"] == setting]
                for level, line in ("concept", "o-"), ("class", "s--"):
                    found = chosen.groupby("value")[f"{level}_{measure}"]
                    axis.errorbar(
                        found.mean().index.map("{:g}".format),
                        found.mean(),
                        found.std(),
                        fmt=line,
                        color=METHODS["probcbm"].colour,
                        label=level.capitalize(),
                    )
                trials = chosen["trial"].nunique()
                count = "1 trial" if trials == 1 else f"{trials} trials"
                axis.set_xlabel(f"{ABLATED[setting]} ({count})")
            row[0].set_ylabel(f"{style.title}\n{measures[measure]}", fontsize=9)
    legend(figure, table)
    return figure


@styled
def occlusion_trunks(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    height = 1.4 + 0.9 * table["trunk"].nunique() * len(datasets)
    figure, axes = panels(len(datasets), 2, height, sharey="row")
    for row, (style, rows) in zip(axes, datasets, strict=True):
        styles = [style_of(method) for method in rows["method"]]
        names = [f"{a.title}, {MEASURES[b]}" for a, b in zip(styles, rows["measure"], strict=True)]
        colours = {name: style.colour for name, style in zip(names, styles, strict=True)}
        named = rows.assign(measure=names)
        for axis, level in zip(row, ("concept", "class"), strict=True):
            sns.barplot(
                named[named["level"] == level],
                x="share_increased",
                y="trunk",
                hue="measure",
                palette=colours | {"ProbCBM, entropy": WEAK},
                saturation=1,
                errorbar=None,
                ax=axis,
            )
            for bars in axis.containers:
                assert isinstance(bars, BarContainer)
                axis.bar_label(bars, fmt="%.3f", padding=3, fontsize=9, backgroundcolor="white")
            axis.axvline(0.5, color="black", linestyle="--", linewidth=1, label="Chance")
            label = f"Share of images whose {level} uncertainty rises"
            axis.set(xlim=(0, 1.1), xlabel=label, ylabel=style.title)
            axis.get_legend().remove()
    legend(figure, table)
    return figure
