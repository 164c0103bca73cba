"""Figures of `located`, and of whether a model's concepts are true."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from ulcbm_lib.plots.grids import bar_grid, bars, of_methods
from ulcbm_lib.plots.style import METHODS, WEAK, by_dataset, over_trials, panels, styled

MEASURES = {
    "auc": "Concept AUC",
    "within_class_auc": "AUC within a class",
    "asserted_precision": "Precision",
    "ghost_rate": "Ghosts (lower is better)",
    "pointing": "Box on its part",
    "accuracy": "Class accuracy",
    "rounded_accuracy": "The same, from yes and no alone",
    "new_class_auc": "AUC on new classes",
}
OF_MEANING = ["auc", "within_class_auc", "new_class_auc", "accuracy", "rounded_accuracy"]
DRAWN = ["auc", "within_class_auc", "asserted_precision", "ghost_rate", "pointing", "accuracy"]
CHECKS = {
    "asserts_planted": "Images that assert a planted concept",
    "asserts_planted_sheet": "The same, after a sheet of answers",
    "planted_kept": "Planted concepts kept",
    "true_kept": "True concepts kept",
    "false_presence": "Absent listed concepts asserted",
    "false_presence_sheet": "The same, after the sheet",
    "true_presence": "Present concepts asserted",
    "true_presence_sheet": "The same, after the sheet ",
    "answer_effect": "Change in a class after one answer of no",
    "largest_answer_effect": "The same, for its most changed concept",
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
    held_out = table["classes"].str.match(r"(?!1-)\d+-")
    split = table["dataset"].isin(table.loc[held_out, "dataset"])
    chosen = table[held_out | ~split]
    titled = chosen["dataset"] + ",\nclasses " + chosen["classes"].str.replace("-", " to ")
    return chosen.assign(dataset=chosen["dataset"].mask(split, titled))


def _side_by_side(*tables: tuple[pd.DataFrame, list[str]]) -> Figure:
    """For each table and its measures: a row for each data set, and a bar for each `title`."""
    blocks = []
    for table, measures in tables:
        datasets = by_dataset(table)
        datasets.sort(key=lambda pair: -pair[1].reindex(columns=measures).notna().any().sum())
        titles = list(table["title"].unique())
        blocks += [(style.title, rows, measures, titles) for style, rows in datasets]
    heights = [0.6 + 0.19 * len(titles) for *_, titles in blocks]
    width = max(len(measures) for _, _, measures, _ in blocks)
    figure, axes = panels(
        len(blocks), width, 0.6 + sum(heights), sharey="row", height_ratios=heights
    )
    for line, (title, rows, measures, titles) in zip(axes, blocks, strict=True):
        for axis, measure in zip(line, measures, strict=False):
            bars(axis, rows.reindex(columns=["title", "colour", measure]), measure, titles, 2)
            axis.set(xlim=(0, 1.45), xticks=[0, 1])
            axis.set_title(textwrap.fill(MEASURES[measure], 17), fontsize=10)
        for axis in line[len(measures) :]:
            axis.set_visible(False)
        line[0].set_ylabel(title)
    return figure


@styled
def concept_truth(table: pd.DataFrame) -> Figure:
    table = of_methods(table)
    of_halves = table["classes"] == "first half"
    halves = table.assign(dataset=table["dataset"] + ",\nhalf of its classes")[of_halves]
    figure = _side_by_side((_reported(table[~of_halves]), DRAWN), (halves, OF_MEANING))
    figure.suptitle(over_trials(table), fontsize=11)
    return figure


@styled
def located_designs(table: pd.DataFrame) -> Figure:
    whole = table["design"] == table["design"].iloc[0]
    colours = whole.map({True: METHODS["located"].colour, False: WEAK})
    figure = _side_by_side((table.assign(title=table["design"], colour=colours), DRAWN))
    figure.suptitle("One run each, on the images by which we chose the design", size=11)
    return figure


@styled
def located_checks(table: pd.DataFrame) -> Figure:
    checks = [name for name in CHECKS if name in table]
    long = _reported(table).melt(["dataset", "trial"], checks, "check", "result")
    named = long.assign(title=long["check"].map(CHECKS), colour=METHODS["located"].colour)
    return bar_grid(named, {"result": "Share of images or concepts"}, 2)


@styled
def located_shortcut(table: pd.DataFrame) -> Figure:
    named = table.assign(title=table["training"], colour=METHODS["located"].colour)
    measures = {"class_accuracy": "That class", "accuracy": "All classes"}
    figure = bar_grid(named, measures, 2)
    figure.suptitle("Accuracy on clean test photos of up to ten classes, in one run", size=11)
    return figure
