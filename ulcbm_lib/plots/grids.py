"""The two shapes that most figures have: a column of bars, or of curves, for each data set."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulcbm_lib.plots.published import STAR, published
from ulcbm_lib.plots.style import by_dataset, legend, methods_in, over_trials, panels, style_of

DASHED: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}


def of_methods(table: pd.DataFrame) -> pd.DataFrame:
    styles = [style_of(method) for method in table["method"]]
    return table.assign(
        title=[style.title for style in styles], colour=[style.colour for style in styles]
    )


def name_rows(axis: Axes, methods: Sequence[str]) -> None:
    """A row for each method, the first at the top."""
    axis.set_yticks(range(len(methods)), [style_of(method).title for method in methods])
    axis.set_ylim(len(methods) - 0.4, -0.6)
    axis.grid(axis="y", visible=False)


def write_at_the_side(axis: Axes, place: float, text: str) -> None:
    """To the right of the panel, where the text covers nothing and needs no room on the axis."""
    axis.text(1.02, place, text, va="center", fontsize=9, transform=axis.get_yaxis_transform())


def percent_bars(axis: Axes, rows: pd.DataFrame, measure: str, methods: Sequence[str]) -> None:
    """Each method's mean and deviation over trials, and its published value."""
    for method, shares in rows.groupby("method")[measure]:
        place = methods.index(str(method))
        mean = 100 * shares.mean()
        axis.barh(
            place,
            mean,
            xerr=100 * shares.std() if len(shares) > 1 else None,
            color=style_of(str(method)).colour,
            error_kw={"linewidth": 1, "capsize": 2},
        )
        write_at_the_side(axis, place, f"{mean:.1f}")
    for method, value in published(rows, measure).items():
        axis.plot(100 * value, methods.index(method), **STAR)
    name_rows(axis, methods)


def bars(axis: Axes, rows: pd.DataFrame, measure: str, titles: list[str], digits: int = 3) -> None:
    """A bar for each `title` that has the measure: its mean and deviation over trials."""
    groups = rows.groupby("title")
    means = groups[measure].mean().dropna()
    drawn = axis.barh(
        [titles.index(title) for title in means.index],
        means,
        xerr=groups[measure].std().fillna(0)[means.index],
        color=list(groups["colour"].first()[means.index]),
        error_kw={"linewidth": 1, "capsize": 2},
    )
    axis.bar_label(drawn, fmt=f"%.{digits}f", padding=3, fontsize=9)
    if means.empty:
        axis.text(0.5, 0.5, "not measured", ha="center", transform=axis.transAxes)
    axis.set_yticks(range(len(titles)), titles)
    axis.set_ylim(len(titles) - 0.4, -0.6)
    axis.grid(axis="y", visible=False)


def bar_grid(table: pd.DataFrame, measures: Mapping[str, str], digits: int = 3) -> Figure:
    """A row of `bars` for each measure."""
    datasets = by_dataset(table)
    titles = list(table["title"].unique())
    height = 0.6 + len(measures) * (0.6 + 0.27 * len(titles))
    figure, axes = panels(len(measures), len(datasets), height, sharey=True)
    for column, (style, rows) in zip(axes.T, datasets, strict=True):
        for axis, (measure, label) in zip(column, measures.items(), strict=True):
            bars(axis, rows, measure, titles, digits)
            axis.set_xlabel(label)
            axis.set_xlim(0, 1.35 * max(1, rows[measure].max()))
            if table[measure].max() <= 1:
                axis.set_xticks([0, 0.5, 1])
        column[0].set_title(style.title)
    figure.suptitle(over_trials(table), fontsize=11)
    return figure


def curves(axis: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """Each method's mean and standard deviation at each x. An earlier curve lies above a later."""
    for method in methods_in(rows):
        groups = rows[rows["method"] == method].groupby(x)[y]
        style = style_of(method)
        axis.errorbar(
            groups.mean().index,
            groups.mean(),
            groups.std().fillna(0),
            color=style.colour,
            marker=style.marker,
            markersize=5 if len(groups) < 15 else 3,
            linewidth=1.3,
            label=style.title,
            zorder=20 - len(axis.containers),
        )


def curve_grid(
    table: pd.DataFrame, x: tuple[str, str], y: str, levels: Mapping[str, str], **limits: object
) -> Figure:
    """A row for each value of the column `level`, with its label. `x` is a column and its label."""
    datasets = by_dataset(table)
    figure, axes = panels(len(levels), len(datasets), 1.7 + 1.9 * len(levels), sharex="col")
    for column, (style, rows) in zip(axes.T, datasets, strict=True):
        for axis, level in zip(column, levels, strict=True):
            curves(axis, rows[rows["level"] == level], x[0], y)
            axis.set(**limits)
        column[0].set_title(style.title)
        column[-1].set(xlabel=x[1], xticks=sorted(rows[x[0]].round(2).unique()))
    for axis, label in zip(axes[:, 0], levels.values(), strict=True):
        axis.set_ylabel(label)
    legend(figure, table)
    return figure


def mark(figure: Figure, x: float, meaning: str, axes: int | None = None) -> Figure:
    """A dashed line in the first `axes` panels of a `bar_grid`, or in all."""
    for axis in figure.axes[:axes]:
        axis.axvline(x, **DASHED)
    figure.suptitle(f"{figure.get_suptitle()}. The dashed line is {meaning}", fontsize=11)
    return figure
