"""Figures of notebooks 06 and 07: ProbCBM and its baselines."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import DASHED, bar_grid, curve_grid, curves, mark, of_methods
from ulcbm_lib.plots.style import by_dataset, legend, over_trials, panels, styled

LEVELS = {"concept": "Concept uncertainty", "class": "Class uncertainty"}
TRANSFORMS = {"patch": "Grey patch: its side in pixels", "hue": "Hue: share of a full turn"}


@styled
def occlusion_uncertainty(table: pd.DataFrame) -> Figure:
    """The paper's Figure 6."""
    labels = {level: f"Share of images whose\n{level} uncertainty rises" for level in LEVELS}
    return _against_chance(table, "level", labels)


occlusion_uncertainty_additions = occlusion_uncertainty


@styled
def occlusion_parts(table: pd.DataFrame) -> Figure:
    labels = {
        "covered": "Concepts whose part the patch covers: share that rise",
        "in view": "Concepts whose part stays in view: share that rise",
    }
    return _against_chance(table, "part", labels)


def _against_chance(table: pd.DataFrame, column: str, labels: dict[str, str]) -> Figure:
    keys = ["dataset", "method", "trial"]
    wide = table.pivot_table("share_increased", keys, column, sort=False).reset_index()
    return mark(bar_grid(of_methods(wide), labels), 0.5, "chance")


@styled
def occlusion_sizes(table: pd.DataFrame) -> Figure:
    labels = {level: f"{title}:\nshare where it rises" for level, title in LEVELS.items()}
    x = "size", "Share of the side hidden"
    figure = curve_grid(table, x, "share_increased", labels, ylim=(0, 1.03))
    for axis in figure.axes:
        axis.axhline(0.5, **DASHED)
    figure.legends[0].set_title(f"{over_trials(table)}. The dashed line is chance")
    return figure


@styled
def transformations(table: pd.DataFrame) -> Figure:
    """The paper's Figure 8."""
    figure, axes = panels(2, len(TRANSFORMS), 5.2, sharex="col", sharey="row")
    for (top, bottom), transform in zip(axes.T, TRANSFORMS, strict=True):
        for style, rows in by_dataset(table[table["transform"] == transform]):
            rows = rows.groupby("amount", as_index=False).mean(numeric_only=True)
            x, mean, spread = rows["amount"], rows["concept_change"], rows["concept_spread"]
            top.plot(x, mean, color=style.colour, marker=style.marker, label=style.title)
            top.fill_between(x, mean - spread, mean + spread, color=style.colour, alpha=0.15)
            bottom.plot(x, rows["class_change"], color=style.colour, marker=style.marker)
        bottom.set_xlabel(TRANSFORMS[transform])
    for axis, title in zip(axes[:, 0], LEVELS.values(), strict=True):
        axis.set_ylabel(f"{title}:\nchange in its logarithm")
    title = f"{_swept(table)}. The shade is the standard deviation over concepts"
    figure.legend(loc="outside upper center", handles=axes[0, 0].lines, ncols=3, title=title)
    return figure


@styled
def uncertainty_changes(table: pd.DataFrame) -> Figure:
    """The paper's Figure 19. Each violin is drawn from evenly spaced quantiles over the images."""
    datasets = by_dataset(table)
    figure, axes = panels(len(datasets), len(TRANSFORMS), 0.5 + 2.5 * len(datasets), sharey="row")
    for row, (style, rows) in zip(axes, datasets, strict=True):
        for axis, transform in zip(row, TRANSFORMS, strict=True):
            chosen = rows[rows["transform"] == transform]
            amounts = chosen["amount"].map("{:g}".format)
            sns.violinplot(
                x=amounts,
                y=chosen["change"],
                ax=axis,
                color=style.colour,
                cut=0,
                density_norm="width",
            )
            axis.axhline(0, **DASHED)
            axis.set(xlabel=TRANSFORMS[transform], ylabel=f"{style.title}\nchange in logarithm")
    figure.suptitle(f"Each image's change in concept uncertainty. {_swept(table)}", fontsize=11)
    return figure


def _swept(table: pd.DataFrame) -> str:
    trials = table["trial"].nunique() if "trial" in table else 1
    which = f"mean of {trials} trials" if trials > 1 else "first trial"
    return f"ProbCBM, {which}, up to {table['images'].max()} test images"


@styled
def uncertainty_deciles(table: pd.DataFrame) -> Figure:
    """The paper's Figure 10."""
    labels = {level: f"{level.capitalize()} accuracy" for level in LEVELS}
    x = "decile", "Tenth of the images, by rising uncertainty"
    return curve_grid(table, x, "accuracy", labels)


@styled
def intervention(table: pd.DataFrame) -> Figure:
    """The paper's Figure 11. The random orders of a trial are averaged first."""
    datasets = by_dataset(table)
    figure, axes = panels(len(datasets), 3, 0.9 + 2.7 * len(datasets))
    for (ordered, random, falling), (style, rows) in zip(axes, datasets, strict=True):
        keys = ["method", "order", "trial", "groups"]
        means = rows.groupby(keys, as_index=False)[["accuracy", "class_uncertainty"]].mean()
        first = means[means["order"] == "uncertainty"]
        curves(ordered, first, "groups", "accuracy")
        curves(random, means[means["order"] == "random"], "groups", "accuracy")
        curves(
            falling, first[first["method"].str.startswith("prob")], "groups", "class_uncertainty"
        )
        random.sharey(ordered)
        ordered.set_ylabel(f"{style.title}\nclass accuracy")
        falling.set_ylabel("Mean class uncertainty")
    titles = "Most uncertain group first", "Random order", "Variance left, most uncertain first"
    for column, title in zip(axes.T, titles, strict=True):
        column[0].set_title(title)
        column[-1].set_xlabel("Groups corrected")
    legend(figure, table)
    return figure


intervention_additions = intervention
