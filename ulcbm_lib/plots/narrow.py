"""Laying a figure out again for a phone."""

import textwrap
from typing import Any

from matplotlib.figure import Figure

from ulcbm_lib.plots.style import legend_entries, styled

WIDTH = 4.2  # inches, at which text of 10 points is 12 pixels high on a screen of 360
TITLE_CHARACTERS = 45
LEGEND_LINE = 0.25  # inches


@styled
def in_one_column(figure: Figure) -> Figure:
    """The panels stand under each other, and each gets the labels that it had shared."""
    axes: list[Any] = figure.axes
    rows, columns = axes[0].get_gridspec().get_geometry()
    labels = [axis.get_xlabel() for axis in axes[-columns:]]
    column = figure.add_gridspec(len(axes), 1)
    for place, axis in enumerate(axes):
        axis.set_subplotspec(column[place])
        axis.tick_params(labelleft=True, labelbottom=True)
        axis.set_xlabel(labels[place % columns])

    entries = legend_entries(figure)
    title = textwrap.fill(figure.legends.pop().get_title().get_text(), TITLE_CHARACTERS)
    abreast = 2 if max(map(len, entries), default=0) < TITLE_CHARACTERS / 2 else 1
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=abreast, title=title)
    panel_height = (figure.get_figheight() - 0.6) / rows
    legend_height = LEGEND_LINE * (2 + len(entries) / abreast)
    figure.set_size_inches(WIDTH, len(axes) * min(panel_height, 2.6) + legend_height)
    return figure
