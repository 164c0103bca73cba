"""Figures that show ProbCBM's reading of single images."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from PIL import Image

from ulcbm_lib.plots.pictures import show
from ulcbm_lib.plots.style import STRONG, WARNING, WEAK, panels, styled


@styled
def predictions(
    images: Sequence[Image.Image], titles: Sequence[str], concepts: Sequence[pd.DataFrame]
) -> Figure:
    """Under each image, its concepts' uncertainty, with the columns `concept`, `P` and `U`."""
    figure, axes = panels(2, len(images), 4.8, height_ratios=[3, 2], sharey="row")
    largest = max(table["U"].max() for table in concepts)
    for (top, bottom), image, title, table in zip(axes.T, images, titles, concepts, strict=True):
        show(top, image, title)
        colours = [STRONG if p > 0.5 else WEAK for p in table["P"]]
        bars = bottom.barh(table["concept"], table["U"], color=colours)
        bottom.bar_label(bars, [f"P {p:.2f}" for p in table["P"]], padding=3, fontsize=9)
        bottom.set(xlim=(0, 1.5 * largest), xlabel="Concept uncertainty U")
        bottom.locator_params(axis="x", nbins=3)
    axes[1, 0].invert_yaxis()
    return figure


@styled
def ellipses(
    spaces: Mapping[str, tuple[np.ndarray, np.ndarray, Mapping[str, np.ndarray]]],
    names: Sequence[str],
) -> Figure:
    """One panel a space: its means [n, D], covariances [n, D, D] and named anchors, by PCA."""
    figure, axes = panels(1, len(spaces), 4.8)
    for axis, (title, space) in zip(axes[0], spaces.items(), strict=True):
        _ellipses(axis, *space, names)
        axis.set(title=title, xlabel="First principal component", ylabel="Second")
    figure.legend(
        handles=axes[0, 0].patches,
        loc="outside upper center",
        ncols=4,
        title="Each ellipse reaches one standard deviation",
    )
    return figure


def _ellipses(
    axis: Axes,
    means: np.ndarray,
    covariances: np.ndarray,
    anchors: Mapping[str, np.ndarray],
    names: Sequence[str],
) -> None:
    points = np.vstack([means, *anchors.values()])
    means = np.asarray(means)
    covariances = np.asarray(covariances)
    origin = points.mean(axis=0)
    plane = np.linalg.svd(points - origin)[2][:2]
    styles = [(colour, line) for colour in (STRONG, WARNING) for line in ("-", "--")]
    for centre, covariance, name, (colour, line) in zip(
        (means - origin) @ plane.T, covariances, names, styles, strict=False
    ):
        variances, directions = np.linalg.eigh(plane @ covariance @ plane.T)
        width, height = 2 * np.sqrt(variances.clip(min=0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        shape = Ellipse(centre, width, height, angle=angle, fill=False, label=name)
        axis.add_patch(shape).set(edgecolor=colour, linestyle=line, linewidth=1.5)
    for name, anchor in anchors.items():
        x, y = plane @ (np.asarray(anchor) - origin)
        axis.plot(x, y, "k*", markersize=10)
        axis.annotate(name, (x, y), xytext=(0, 7), textcoords="offset points", ha="center")
    axis.margins(0.15)
    axis.set_aspect("equal", adjustable="datalim")
