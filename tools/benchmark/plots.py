"""The benchmark's figures."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.style import STRONG, WEAK, panels, styled

DETECTOR = "Grounding is timed at 768 px, whatever size the run used"


@styled
def speed(table: pd.DataFrame) -> Figure:
    figure, ((axis,),) = panels(1, 1, 1.2 + 0.4 * len(table))
    places = range(len(table))
    spread = [table["speedup"] - table["lowest"], table["highest"] - table["speedup"]]
    axis.barh(places, table["speedup"] - 1, 0.6, 1, xerr=spread, color=STRONG, ecolor=WEAK)
    for place, ratio, highest in zip(places, table["speedup"], table["highest"], strict=True):
        label = f"{ratio:,.{0 if ratio >= 100 else 2}f}"
        end = max(1, highest), place  # a slower task's bar points left
        axis.annotate(label, end, (5, 0), textcoords="offset points", va="center")
    axis.set_yticks(places, table["task"] + " against " + table["baseline"])
    axis.set(xscale="log", xlabel="Times as fast: the median, least and most of the repeats")
    axis.set_xlim(right=5 * table["highest"].max())
    axis.xaxis.set_major_formatter("{x:,g}")
    axis.set_title(f"Timed on: {table['machine'].iloc[0]}\n{DETECTOR}")
    axis.invert_yaxis()
    return figure


@styled
def scaling(table: pd.DataFrame) -> Figure:
    stages = table.groupby("stage", sort=False)
    ratios = (stages["seconds"].last() / stages["seconds"].first())[stages.size() > 1]
    figure, ((axis,),) = panels(1, 1, 1.2 + 0.4 * len(ratios))
    axis.bar_label(axis.barh(ratios.index, ratios, 0.6, color=STRONG), fmt="%.1f", padding=4)
    axis.axvline(10, color="black", linestyle="--", linewidth=1)
    axis.set_xlabel("Times as long for ten times the images; dashed: in proportion")
    axis.set_title(DETECTOR)
    axis.set_xlim(0, max(12, 1.1 * ratios.max()))
    axis.invert_yaxis()
    return figure
