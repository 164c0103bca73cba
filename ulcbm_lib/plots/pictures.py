"""Figures that show images. Boxes are left, top, right and bottom, as shares of the image."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from numpy.typing import ArrayLike
from PIL import Image

from ulcbm_lib.plots.style import STRONG, WARNING, WEAK, panels, styled

CORNERS = ["left", "top", "right", "bottom"]
LETTER_WIDTH = 0.024  # of a label, as a share of the image
LabelledBox = tuple[str | None, Sequence[float]]  # None in place of a label makes it stand out


def show(axis: Axes, image: Image.Image, title: str) -> None:
    axis.imshow(image, extent=(0, 1, 1, 0), aspect=image.height / image.width)
    axis.set_title(title, fontsize=9.5)
    axis.axis("off")


def _boxes(axis: Axes, boxes: Sequence[LabelledBox]) -> None:
    """Long labels move left to stay on the image, and those at one height are stacked."""
    taken: list[float] = []
    backing = {"facecolor": STRONG, "alpha": 0.8, "pad": 1, "linewidth": 0}
    for label, (left, top, right, bottom) in boxes:
        colour, width = (WARNING, 2) if label is None else (STRONG, 1)
        outline = Rectangle((left, top), right - left, bottom - top, fill=False)
        axis.add_patch(outline).set(edgecolor=colour, linewidth=width)
        if label:
            while any(abs(top - other) < 0.069 for other in taken):
                top += 0.07
            taken.append(top)
            x = max(0, min(left, 1 - LETTER_WIDTH * len(label)))
            axis.text(
                x, top, label, c="white", size=7.5, va="bottom", bbox=backing, in_layout=False
            )


@styled
def gallery(
    images: Sequence[Image.Image],
    titles: Sequence[str],
    boxes: Sequence[Sequence[LabelledBox]] = (),
    columns: int = 6,
) -> Figure:
    rows = -(-len(images) // columns)
    figure, axes = panels(rows, columns, 0.4 + rows * (0.5 + min(2.8, 10.5 / columns)))
    for axis, image, title, marks in zip_longest(axes.flat, images, titles, boxes):
        axis.axis("off")
        if image:
            show(axis, image, title)
            _boxes(axis, marks or [])
    return figure


@styled
def heat_maps(images: Sequence[Image.Image], heat: ArrayLike, titles: Sequence[str]) -> Figure:
    """`heat` is [images, cells], for a square grid."""
    figure = gallery(images, titles[: len(images)], columns=len(images))
    for axis, cells in zip(figure.axes, np.asarray(heat), strict=True):
        grid = cells.reshape(math.isqrt(len(cells)), -1) / cells.max()
        axis.imshow(grid, "inferno", alpha=0.7, extent=(0, 1, 1, 0), aspect=axis.get_aspect())
    return figure


@styled
def concept_set(table: pd.DataFrame, image: Image.Image) -> Figure:
    """The paper's Figure 2: one image's candidates, the threshold, and what was kept."""
    table = table.sort_values("score", ascending=False)
    figure, axes = panels(1, 2, max(3.8, 1.2 + 0.2 * len(table)), width_ratios=[2, 3])
    picture, bars = axes[0]
    best = table[table["kept"]].head(4)
    show(picture, image, f"{table['class'].iloc[0]}: the best kept boxes\n")
    _boxes(picture, list(zip(best["concept"], best[CORNERS].to_numpy().tolist(), strict=True)))

    names = [
        f"{concept} ({truth})" if isinstance(truth, str) else concept
        for concept, truth in zip(table["concept"], table["truth"], strict=True)
    ]
    bars.barh(
        range(len(table)),
        table["score"],
        color=[STRONG if kept else WEAK for kept in table["kept"]],
    )
    threshold = table["threshold"].iloc[0]
    line = bars.axvline(
        threshold, color=WARNING, linestyle="--", label=f"Threshold {threshold:.2g}"
    )
    bars.set_yticks(range(len(table)), names, fontsize=9)
    bars.set(xscale="log", xlabel="Concept's score", ylim=(len(table) - 0.4, -0.6))
    bars.set_xlim(min(threshold, table["score"].min()) / 3, 1)
    bars.xaxis.set_major_formatter("{x:g}")
    bars.xaxis.set_minor_formatter("")
    handles = [Patch(color=STRONG, label="Kept"), Patch(color=WEAK, label="Dropped"), line]
    bars.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return figure


@styled
def explanation(
    image: Image.Image, title: str, contributions: "pd.Series[float]", measure: str = "logit"
) -> Figure:
    """One prediction, and what each concept adds to it."""
    figure, axes = panels(1, 2, 3.6, width_ratios=[2, 3])
    picture, bars = axes[0]
    show(picture, image, title)
    drawn = bars.barh(
        range(len(contributions)),
        contributions,
        color=[STRONG if value > 0 else WARNING for value in contributions],
    )
    bars.bar_label(drawn, fmt="%+.2f", padding=3, fontsize=9)
    bars.set_yticks(range(len(contributions)), contributions.index)
    bars.invert_yaxis()
    bars.use_sticky_edges = False
    bars.margins(x=0.15)
    bars.set_xlabel(f"Contribution to the predicted class's {measure}")
    return figure
