"""Figures that compare the methods' predictions."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import DASHED, bar_grid, curve_grid, mark, of_methods
from ulcbm_lib.plots.style import by_dataset, legend, methods_in, panels, style_of, styled

ACCURACIES = {"accuracy": "Test accuracy", "worst_class_accuracy": "Worst-class accuracy"}
MEASURES = ACCURACIES | {"cca": "CCA"}
NEC = "nec", "Effective concepts (NEC)"
SETS = {
    "top-concepts": "CCA of the highest scores",
    "positive-terms": "CCA of the positive terms",
    "accuracy": "Test accuracy",
}


@styled
def accuracy(table: pd.DataFrame) -> Figure:
    """ULCBM's Figure 4."""
    return bar_grid(of_methods(table), ACCURACIES)


accuracy_additions = accuracy


@styled
def concept_auc(table: pd.DataFrame) -> Figure:
    named = of_methods(table)
    named["title"] += " (" + named["training"] + ")"
    return bar_grid(named, {"concept_auc": "Held-out concept AUC", "accuracy": "Test accuracy"})


@styled
def cca_vs_nec(table: pd.DataFrame) -> Figure:
    """ULCBM's Figure 3."""
    return curve_grid(table.assign(level="cca"), NEC, "cca", {"cca": "Compliance accuracy (CCA)"})


@styled
def cca_vs_nec_additions(table: pd.DataFrame) -> Figure:
    """Under the CCA of each kind of set is the accuracy that bounds it."""
    table = table.assign(level=table.get("set", "positive-terms"))  # before format 4, the only one
    bound = table[table["level"] == table["level"].iloc[0]]
    both = pd.concat([table, bound.assign(level="accuracy", cca=bound["accuracy"])])
    return curve_grid(both, NEC, "cca", {level: SETS[level] for level in both["level"].unique()})


@styled
def leads(table: pd.DataFrame) -> Figure:
    """ULCBM's lead over each rival, with its interval."""
    at = [f" at NEC {nec:.0f}" if nec > 0 else "" for nec in table["nec"]]
    table = of_methods(table.assign(method=table["rival"], measure=table["measure"].map(MEASURES)))
    table["row"] = table["measure"].str.cat(at)
    datasets, names, rivals = by_dataset(table), list(table["row"].unique()), methods_in(table)
    figure, axes = panels(1, len(datasets), 1.5 + 0.45 * len(names), sharey=True)
    for axis, (dataset, rows) in zip(axes[0], datasets, strict=True):
        for number, rival in enumerate(rivals):
            found, style = rows[rows["method"] == rival], style_of(rival)
            y = [names.index(row) + 0.25 * (number - (len(rivals) - 1) / 2) for row in found["row"]]
            axis.hlines(y, found["low"], found["high"], style.colour)
            axis.plot(found["lead"], y, style.marker, c=style.colour, label=f"Over {style.title}")
        axis.axvline(0, **DASHED)
        axis.set(title=dataset.title, xlabel="ULCBM's lead", ylim=(len(names) - 0.5, -0.5))
        axis.set_yticks(range(len(names)), names)
    legend(figure, table)
    figure.legends[0].set_title("Means, with 95% intervals over the trials and the test images")
    return figure


@styled
def class_sets(table: pd.DataFrame) -> Figure:
    figure = bar_grid(
        of_methods(table), {"coverage": "Coverage", "set_size": "Classes in a set"}, 2
    )
    return mark(figure, table["target"].iloc[0], "the coverage asked for", len(figure.axes) // 2)


@styled
def prediction_accuracy(table: pd.DataFrame) -> Figure:
    """ProbCBM's Table 1."""
    measures = {"concept_accuracy": "Concept accuracy", "class_accuracy": "Class accuracy"}
    return bar_grid(of_methods(table), measures)
