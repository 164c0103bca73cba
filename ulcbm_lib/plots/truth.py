"""Figures of `located`, and of whether a model's concepts are true."""

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import bar_grid, bars, of_methods
from ulcbm_lib.plots.style import METHODS, WEAK, by_dataset, over_trials, panels, styled

MEASURES = {
    "auc": "Concept AUC",
    "within_class_auc": "AUC within a class",
    "asserted_precision": "Precision",
    "asserted_recall": "Recall",
    "ghost_rate": "Asserted under a cover\n(lower is better)",
    "spared_rate": "Kept beside the cover",
    "pointing": "Box on its part",
    "accuracy": "Class accuracy",
}
CHECKS = {
    "asserts_planted": "Images that assert a planted concept",
    "asserts_planted_sheet": "The same, after a sheet of answers",
    "planted_kept": "Planted concepts kept",
    "true_kept": "True concepts kept",
    "false_presence": "Absent listed concepts asserted",
    "false_presence_sheet": "The same, after the sheet",
    "true_presence": "Present concepts asserted",
    "true_presence_sheet": "The same, after the sheet ",
    "accuracy": "Accuracy",
    "accuracy_sheet": "Accuracy after the sheet",
    "accuracy_llm": "Accuracy with a language model's lists",
    "accuracy_probe": "Accuracy of a linear probe",
    "rise_hidden": "Uncertainty's rise under a cover, bits",
    "rise_others": "Its rise beside the cover",
    "accuracy_covered": "Accuracy under the cover",
    "corrected_at_random": "With a quarter of the parts corrected at random",
    "corrected_by_uncertainty": "With the most uncertain quarter corrected",
    "coverage": "Class sets that hold the true class",
    "familiar_flagged": "Known classes flagged as unfamiliar",
    "strangers_flagged": "Other classes flagged",
}


def _reported(table: pd.DataFrame) -> pd.DataFrame:
    """Where a data set has classes that development never saw, only those."""
    held_out = table["classes"] == "26-50"
    split = table["dataset"].isin(table.loc[held_out, "dataset"])
    chosen = table[held_out | ~split]
    return chosen.assign(
        dataset=chosen["dataset"].mask(split, chosen["dataset"] + ", classes 26 to 50")
    )


def _side_by_side(table: pd.DataFrame) -> Figure:
    """Four measures a row, and a bar for each `title`."""
    titles, lines = list(table["title"].unique()), []
    for style, rows in by_dataset(table):
        measured = [measure for measure in MEASURES if measure in rows.dropna(axis=1, how="all")]
        measured = measured[:4] if len(measured) == 5 else measured  # no row for accuracy alone
        lines += [(style.title, rows, measured[at : at + 4]) for at in range(0, len(measured), 4)]
    figure, axes = panels(len(lines), 4, 0.5 + len(lines) * (0.7 + 0.21 * len(titles)), sharey=True)
    for line, (name, rows, measures) in zip(axes, lines, strict=True):
        for axis in line[len(measures) :]:
            axis.axis("off")
        for axis, measure in zip(line, measures, strict=False):
            bars(axis, rows, measure, titles)
            axis.set(title=MEASURES[measure], xlim=(0, 1.3), xticks=[0, 0.5, 1])
        line[0].set_ylabel(name)
    figure.suptitle(over_trials(table), fontsize=11)
    return figure


@styled
def concept_truth(table: pd.DataFrame) -> Figure:
    return _side_by_side(
        of_methods(_reported(table)).sort_values("dataset", ascending=False, kind="stable")
    )


@styled
def located_designs(table: pd.DataFrame) -> Figure:
    whole = table["design"] == table["design"].iloc[0]
    colours = whole.map({True: METHODS["located"].colour, False: WEAK})
    figure = _side_by_side(table.assign(title=table["design"], colour=colours))
    figure.suptitle(
        "One run each. Of 50 classes or more, only the first 25 train and test", size=11
    )
    return figure


@styled
def located_checks(table: pd.DataFrame) -> Figure:
    checks = [name for name in CHECKS if name in table]
    long = _reported(table).melt(["dataset", "trial"], checks, "check", "result")
    named = long.assign(title=long["check"].map(CHECKS), colour=METHODS["located"].colour)
    return bar_grid(named, {"result": "Share of the test images or concepts"})
