"""The tables of `located`, and of runs on a user's folder."""

from collections.abc import Callable
from functools import partial

from tools.quoted.lookup import NoRowsError, grid, mean, table
from ulcbm_lib.plots.style import METHODS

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
FOLLOWS = {
    "named_first": "Named first",
    "reason_precision": "Reasons confirmed",
    "missing_precision": "Missing confirmed",
    "named_share": "Named share",
    "stable": "Stable",
    "reasons_matter": "Concepts matter",
}
HELD_OUT = {"dataset": "cub", "classes": "51-200"}
OTHERS = {
    f"`{name}`": {"dataset": name, "classes": "all"} for name in ("things", "leaves", "blood")
}


def _cell(source: str, digits: int = 3, /, **where: object) -> str:
    try:
        return mean(source, digits, **where)
    except NoRowsError:
        return ""


def truth_cub() -> str:
    def row(method: str) -> list[str]:
        cells = (_cell(f"concept_truth.{c}", method=method, **HELD_OUT) for c in MEASURES)
        return [METHODS[method].title, *cells]

    papers = "ulcbm", "ulcbm-cutout", "vlg-cbm", "no-detector", "labo"
    methods = "class-only", *papers, "located", "supervised", "labels-alone"
    return grid(["Method", *MEASURES.values()], map(row, methods))


def truth_others() -> str:
    """These data sets have no covers, and so no ghosts."""
    measures = [name for name in MEASURES if name not in ("ghost_rate", "spared_rate")]
    rows = []
    for title, where in OTHERS.items():
        for method in "ulcbm", "vlg-cbm", "located", "supervised":
            cells = [_cell(f"concept_truth.{c}", method=method, **where) for c in measures]
            rows.append([title if method == "ulcbm" else "", METHODS[method].title, *cells])
    return grid(["Data", "Method", *(MEASURES[name] for name in measures)], rows)


def follows() -> str:
    def row(title: str, where: dict[str, str]) -> list[str]:
        def of(method: str, column: str) -> str:
            return _cell(f"concept_truth.{column}", method=method, **where)

        accuracies = of("located", "accuracy"), of("linear-probe", "accuracy")
        return [title, *accuracies, *(of("located", column) for column in FOLLOWS)]

    rows = [row("CUB 51 to 200", HELD_OUT)]
    rows += [row(title, where) for title, where in OTHERS.items()]
    return grid(["Data", "Accuracy", "Linear probe", *FOLLOWS.values()], rows)


def designs() -> str:
    columns = {
        "cub": (
            *("within_class_auc", "asserted_precision", "asserted_recall", "ghost_rate"),
            *("accuracy", "stable"),
        ),
        "things": ("pointing", "accuracy"),
        "leaves": ("pointing", "accuracy"),
    }
    pairs = [(name, column) for name, chosen in columns.items() for column in chosen]
    return grid(
        ["Design", *(f"`{name}`: {(MEASURES | FOLLOWS)[column]}" for name, column in pairs)],
        (
            [d, *(_cell(f"located_designs.{c}", 2, dataset=name, design=d) for name, c in pairs)]
            for d in table("located_designs")["design"].unique()
        ),
    )


def meaning() -> str:
    columns = {
        "accuracy": "Accuracy",
        "rounded_accuracy": "From yes and no alone",
        "auc": "AUC, species 1 to 100",
        "new_class_auc": "AUC, species 101 to 200",
        "within_class_auc": "Within a species",
    }
    where = {"dataset": "cub", "classes": "first half"}
    methods = "ulcbm", "vlg-cbm", "labo", "cbm", "cem", "probcbm", "located", "class-only"
    return grid(
        ["Model", *columns.values()],
        (
            [METHODS[m].title, *(_cell(f"concept_truth.{c}", method=m, **where) for c in columns)]
            for m in methods
        ),
    )


def corrections() -> str:
    last = int(table("corrections")["groups"].max())
    steps = {
        "None": (0, "uncertainty"),
        "Four parts, at random": (4, "random"),
        "The four most uncertain": (4, "uncertainty"),
        f"All {last}": (last, "uncertainty"),
    }
    models = {"ulcbm": "ULCBM", "probcbm": "ProbCBM"}
    truths = {"list": "the species' list", "image": "what the photo shows"}
    pairs = [(method, truth) for truth in truths for method in models]

    def row(title: str) -> list[str]:
        groups, order = steps[title]
        accuracy = partial(_cell, "corrections.accuracy", groups=groups, order=order)
        return [title, *(accuracy(method=method, truth=truth) for method, truth in pairs)]

    header = [f"{models[method]}, by {truths[truth]}" for method, truth in pairs]
    return grid(["Corrected", *header], map(row, steps))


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


TABLES: dict[str, Callable[[], str]] = {
    "truth_cub": truth_cub,
    "truth_others": truth_others,
    "located_follows": follows,
    "located_shortcut": shortcut,
    "located_designs": designs,
    "meaning": meaning,
    "ulcbm_corrections": corrections,
    "own_folders": folders,
    "own_speed": speed,
}
