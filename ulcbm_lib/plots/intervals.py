"""Figures of results and of ULCBM's leads, with their 95% intervals."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ulcbm_lib.plots.accuracy import ACCURACIES
from ulcbm_lib.plots.grids import DASHED, name_rows, write_at_the_side
from ulcbm_lib.plots.published import STAR, published
from ulcbm_lib.plots.style import METHODS, by_dataset, legend, methods_in, panels, style_of, styled

MEANING = "Means, with 95% intervals over the trials and the test images"
MEASURES = ACCURACIES | {"cca": "CCA"}
RIVALS = ("ulcbm-no-aug", "vlg-cbm", "labo", "no-detector")


@styled
def intervals(table: pd.DataFrame, on_clip: bool = True) -> Figure:
    """The accuracy of each method's own model, and that at the smallest NEC."""
    table = table[table["measure"] == "accuracy"]
    smallest = table["nec"].min()
    datasets = by_dataset(table)
    methods = methods_in(table)
    height = 0.7 + len(datasets) * (0.8 + 0.25 * len(methods))
    figure, axes = panels(len(datasets), 2, height, sharey=True)
    for (own, sparse), (dataset, rows) in zip(axes, datasets, strict=True):
        _accuracies(own, rows[rows["nec"].isna()], "accuracy", methods, published(rows, "accuracy"))
        measure = f"accuracy at NEC {smallest:.0f}"
        theirs = published(rows, measure) if on_clip else {}
        _accuracies(sparse, rows[rows["nec"] == smallest], measure, methods, theirs)
        own.set_ylabel(dataset.title)
    legend(figure, table)
    figure.legends[0].set_title(MEANING)
    return figure


def _accuracies(
    axis: Axes, rows: pd.DataFrame, measure: str, methods: list[str], theirs: dict[str, float]
) -> None:
    for row in rows.to_dict("records"):
        place = methods.index(row["method"])
        style = style_of(row["method"])
        axis.hlines(place, 100 * row["low"], 100 * row["high"], style.colour)
        axis.plot(100 * row["mean"], place, style.marker, color=style.colour)
        write_at_the_side(axis, place, f"{100 * row['mean']:.1f}")
    for method, value in theirs.items():
        axis.plot(100 * value, methods.index(method), **STAR)
    name_rows(axis, methods)
    low, high = axis.get_xlim()
    axis.set(xlabel=f"Test {measure}, %", xlim=(max(low, 0), min(high, 100)))


def leads(table: pd.DataFrame) -> Figure:
    """ULCBM's lead on the paper's measures, over its rivals, the control and added methods."""
    table = table[table["method"] == "ulcbm"]
    sparse_accuracy = (table["measure"] == "accuracy") & (table["nec"] > table["nec"].min())
    shown = table["rival"].isin(RIVALS) | ~table["rival"].isin(METHODS)
    table = table[table["measure"].isin(MEASURES) & shown & ~sparse_accuracy]
    at = [f" at NEC {nec:.0f}" if nec > 0 else "" for nec in table["nec"]]
    table = table.assign(method=table["rival"], row=table["measure"].map(MEASURES).str.cat(at))
    return _leads(table)


@styled
def _leads(table: pd.DataFrame) -> Figure:
    datasets = by_dataset(table)
    names = list(table["row"].unique())
    rivals = methods_in(table)
    apart = min(0.2, 0.8 / max(len(rivals), 1))
    figure, axes = panels(1, len(datasets), 1.5 + 0.5 * len(names), sharey=True)
    for axis, (dataset, rows) in zip(axes[0], datasets, strict=True):
        for number, rival in enumerate(rivals):
            found = rows[rows["method"] == rival]
            style = style_of(rival)
            shift = apart * (number - (len(rivals) - 1) / 2)
            y = [names.index(row) + shift for row in found["row"]]
            axis.hlines(y, found["low"], found["high"], style.colour)
            axis.plot(found["lead"], y, style.marker, c=style.colour, label=f"Over {style.title}")
        axis.axvline(0, **DASHED)
        axis.set(title=dataset.title, xlabel="ULCBM's lead", ylim=(len(names) - 0.5, -0.5))
        axis.set_yticks(range(len(names)), names)
    legend(figure, table)
    figure.legends[0].set_title(MEANING)
    return figure


def backbone(table: pd.DataFrame) -> Figure:
    """The figures that are published at NEC 5 are for CLIP, and are left out."""
    return intervals(table, on_clip=False)


backbone_leads = leads
