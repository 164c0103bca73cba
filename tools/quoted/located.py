"""The tables of `located`, and of runs on a user's folder."""

from collections.abc import Callable, Sequence
from functools import partial

from tools.quoted.lookup import NoRowsError, grid, mean, table
from ulcbm_lib.plots.style import METHODS
from ulcbm_lib.plots.truth import CHECKS

MEASURES = {
    "auc": "AUC",
    "within_class_auc": "Within a class",
    "asserted_precision": "Precision",
    "asserted_recall": "Recall",
    "ghost_rate": "Ghosts",
    "spared_rate": "Spared",
    "pointing": "Pointing",
    "accuracy": "Accuracy",
}
HELD_OUT, BLOOD = {"dataset": "cub", "classes": "26-50"}, {"dataset": "blood", "classes": "all"}


def _cell(source: str, digits: int = 3, /, **where: object) -> str:
    try:
        return mean(source, digits, **where)
    except NoRowsError:
        return ""


def headline() -> str:
    rows = {
        "Ranks two photos of one species rightly (0.5 is chance)": "within_class_auc",
        "Concepts that it asserts, and people confirm": "asserted_precision",
        "Concepts that people saw, and it asserts": "asserted_recall",
        "Head concepts still asserted when the head is covered": "ghost_rate",
        "Boxes that are on their part": "pointing",
        "Class accuracy": "accuracy",
    }
    methods = "class-only", "ulcbm", "vlg-cbm", "located", "supervised"
    return grid(
        ["", "The class alone", "ULCBM", "VLG-CBM", "**`located`**", "With people's labels"],
        (
            [title, *(_cell(f"concept_truth.{c}", 2, method=m, **HELD_OUT) for m in methods)]
            for title, c in rows.items()
        ),
    )


def truth(where: dict[str, str], measures: Sequence[str]) -> str:
    return grid(
        ["Method", *(MEASURES[measure] for measure in measures)],
        (
            [METHODS[m].title, *(_cell(f"concept_truth.{c}", method=m, **where) for c in measures)]
            for m in table("concept_truth")["method"].unique()
        ),
    )


def designs() -> str:
    return grid(
        ["Design", *MEASURES.values()],
        (
            [d, *(_cell(f"located_designs.{c}", dataset="cub", design=d) for c in MEASURES)]
            for d in table("located_designs")["design"].unique()
        ),
    )


def checks() -> str:
    return grid(
        ["Check", "Column", "CUB 26 to 50", "`blood`"],
        (
            [
                title.strip(),
                f"`{c}`",
                *(_cell(f"located_checks.{c}", **at) for at in (HELD_OUT, BLOOD)),
            ]
            for c, title in CHECKS.items()
        ),
    )


def folders() -> str:
    cases = {
        "birds": "Five species, with a concept file",
        "blood, all": "`blood`, labels for all training images",
        "blood, ten": "`blood`, labels for 10 images a class",
        "blood, none": "`blood`, class lists and no labels",
    }
    columns = "accuracy", "probe", "concept_auc", "flagged"
    return grid(
        ["Folder", "Accuracy", "Linear probe", "Concept AUC", "Test images flagged"],
        (
            [title, *(_cell(f"own/quality.{c}", case=case) for c in columns)]
            for case, title in cases.items()
        ),
    )


def speed() -> str:
    tasks = {
        "first run": "A first run on 292 photos",
        "concept dropped": "Again, with a concept dropped",
        "answers added": "Again, with a sheet of **generated** answers",
        "ten times the photos": "A first run on ten crops of each photo",
        "predict one": "`predict` on one photo",
        "predict 1000": "`predict` on 1,000",
        "encode 1000": "The encoder alone on 1,000, from 200",
    }

    def row(task: str) -> list[str]:
        then, now = (_cell("own/speed.seconds", 1, task=task, version=v) for v in ("0.1.0", "now"))
        held = _cell("own/speed.gigabytes", 1, task=task, version="now")
        return [now, held, then, then and f"{float(then) / float(now):.1f}"]

    header = ["", "Seconds", "Most memory, GB", "Release 0.1.0, seconds", "Times as fast"]
    return grid(header, ([title, *row(task)] for task, title in tasks.items()))


TABLES: dict[str, Callable[[], str]] = {
    "truth_headline": headline,
    "truth_cub": partial(truth, HELD_OUT, [*MEASURES]),
    "truth_blood": partial(truth, BLOOD, [*MEASURES][:4] + ["accuracy"]),
    "located_designs": designs,
    "located_checks": checks,
    "own_folders": folders,
    "own_speed": speed,
}
