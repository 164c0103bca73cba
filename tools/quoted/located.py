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
FOLLOWS = {"stable": "Stable", "reasons_matter": "Reasons matter", "named_share": "Named share"}
HELD_OUT = {"dataset": "cub", "classes": "26-50"}
SETS = {"CUB 26 to 50": HELD_OUT} | {
    f"`{name}`": {"dataset": name, "classes": "all"} for name in ("things", "leaves", "blood")
}


def _cell(source: str, digits: int = 3, /, **where: object) -> str:
    try:
        return mean(source, digits, **where)
    except NoRowsError:
        return ""


def truth(where: dict[str, str], methods: Sequence[str] = ()) -> str:
    """Of the measures that the data set has."""
    measures = [c for c in MEASURES if _cell(f"concept_truth.{c}", method="supervised", **where)]
    return grid(
        ["Method", *(MEASURES[measure] for measure in measures)],
        (
            [METHODS[m].title, *(_cell(f"concept_truth.{c}", method=m, **where) for c in measures)]
            for m in methods or list(table("concept_truth")["method"].unique())
        ),
    )


def follows() -> str:
    def row(name: str) -> list[str]:
        def of(method: str, column: str) -> str:
            return _cell(f"concept_truth.{column}", method=method, dataset=name, classes="all")

        accuracies = of("located", "accuracy"), of("linear-probe", "accuracy")
        return [f"`{name}`", *accuracies, *(of("located", column) for column in FOLLOWS)]

    header = ["Data", "Accuracy", "Linear probe", *FOLLOWS.values()]
    return grid(header, map(row, ("cub", "things", "leaves", "blood")))


def designs() -> str:
    columns = {
        "cub": ("auc", "within_class_auc", "ghost_rate", "accuracy", "stable", "named_share"),
        "things": ("within_class_auc", "pointing", "accuracy", "named_share"),
        "leaves": ("asserted_precision", "pointing", "accuracy"),
    }
    pairs = [(name, column) for name, chosen in columns.items() for column in chosen]
    return grid(
        ["Design", *(f"`{name}`: {(MEASURES | FOLLOWS)[column]}" for name, column in pairs)],
        (
            [d, *(_cell(f"located_designs.{c}", dataset=name, design=d) for name, c in pairs)]
            for d in table("located_designs")["design"].unique()
        ),
    )


def checks() -> str:
    sets = {title: where for title, where in SETS.items() if "leaves" not in title}
    return grid(
        ["Check", "Column", *sets],
        (
            [title.strip(), f"`{c}`", *(_cell(f"located_checks.{c}", **at) for at in sets.values())]
            for c, title in CHECKS.items()
        ),
    )


def shortcut() -> str:
    rows = table("located_shortcut")
    names = rows["dataset"].unique()
    source = "located_shortcut.class_accuracy"
    return grid(
        ["Training photos", *(f"`{name}`" for name in names)],
        (
            [kind, *(_cell(source, 2, dataset=name, training=kind) for name in names)]
            for kind in rows["training"].unique()
        ),
    )


def folders() -> str:
    cases = {
        "birds": "Five species, with a concept file",
        "blood, all": "`blood`, labels for all training images",
        "blood, ten": "`blood`, labels for 10 images a class",
        "blood, none": "`blood`, no list and no label",
    }
    columns = "accuracy", "probe", "concept_auc", "named_share", "flagged"
    return grid(
        ["Folder", "Accuracy", "Linear probe", "Concept AUC", "Named share", "Test images flagged"],
        (
            [title, *(_cell(f"own/quality.{c}", case=case) for c in columns)]
            for case, title in cases.items()
        ),
    )


def speed() -> str:
    tasks = {
        "first run": "A first run on 292 photos",
        "concept dropped": "Again, with a concept dropped",
        "no concepts": "A first run with `concepts.source=none`",
        "language model": "A first run with the language model",
        "ray": "A first run with a concept file, on two workers of Ray",
        "predict one": "`predict` on one photo",
        "exported one": "The exported file on one photo, from a new process",
    }
    return grid(
        ["", "Seconds", "Most memory, GB"],
        (
            [title, *(_cell(f"own/speed.{c}", 1, task=task) for c in ("seconds", "gigabytes"))]
            for task, title in tasks.items()
        ),
    )


FEW = "class-only", "ulcbm", "ulcbm-cutout", "vlg-cbm", "located", "supervised", "labels-alone"
TABLES: dict[str, Callable[[], str]] = {
    "truth_cub": partial(truth, HELD_OUT),
    **{f"truth_{at['dataset']}": partial(truth, at, FEW) for at in [*SETS.values()][1:]},
    "located_follows": follows,
    "located_shortcut": shortcut,
    "located_designs": designs,
    "located_checks": checks,
    "own_folders": folders,
    "own_speed": speed,
}
