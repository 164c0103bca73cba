"""The tables of ULCBM's results."""

import math
from collections.abc import Callable, Iterable
from functools import partial

from tools.quoted.lookup import DATASETS, NoRowsError, grid, mean, rows_of, spread, title_of
from ulcbm_lib.plots.style import METHODS

ALL = (
    *("ulcbm", "ulcbm-no-aug", "ulcbm-sequential"),
    *("vlg-cbm", "labo", "no-detector", "random-concepts"),
)
WITH_DENSE = (*ALL, "linear-probe")
Rows = Iterable[tuple[str, Callable[..., str]]]


def by_dataset(rows: Rows) -> str:
    def shown(cell: Callable[..., str], dataset: str) -> str:
        try:
            return cell(dataset=dataset)
        except NoRowsError:
            return "not measured"

    return grid(
        ["", *map(title_of, DATASETS)],
        ([title, *(shown(cell, name) for name in DATASETS)] for title, cell in rows),
    )


def by_method(methods: Iterable[str], cell: Callable[..., str]) -> Rows:
    return [(METHODS[method].title, partial(cell, method=method)) for method in methods]


def with_interval(table: str, column: str, sign: str = "", /, **where: object) -> str:
    """A row's mean or lead, with its interval. Without a `nec`, it is of a method's own model."""
    rows = rows_of(table, **{"nec": math.nan} | where)
    if rows.empty:
        raise NoRowsError(f"figures/{table}.csv has no row where {where}")
    value, low, high = rows[[column, "low", "high"]].iloc[0]
    text = f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"
    return f"**{text}**" if sign and low * high > 0 else text


def encoders() -> str:
    def cell(name: str, **where: object) -> str:
        return with_interval(name, "mean", dataset="cub", measure="accuracy", **where)

    def row(method: str, **at: int) -> list[str]:
        title = METHODS[method].title + (" at NEC 5" if at else "")
        names = "intervals", "backbone"
        return [title, *(cell(name, method=method, **at) for name in names)]

    compared = "ulcbm", "vlg-cbm", "no-detector"
    rows = [*map(row, (*compared, "linear-probe")), *(row(method, nec=5) for method in compared)]
    return grid(["Accuracy on CUB", "CLIP RN50", "ResNet-18, trained on CUB"], rows)


def risks() -> str:
    def row(title: str, table: str, method: str) -> list[str]:
        risk = partial(spread, f"{table}.risk", dataset="cub", method=method)
        losses = "dis_per_box", "dis", "dis_printed", "cov", "div"
        size = mean(f"{table}.set_size", 1, dataset="cub", method=method)
        return [title, *(risk(loss=loss) for loss in losses), size]

    header = ["CUB", "Discriminability, every box counted", "Rescaled", "As printed"]
    return grid(
        [*header, "Coverage", "Diversity", "Concepts in a set"],
        [
            ["Level", "0.7", "0.7", "0.7", "0.2", "0.2", ""],
            row("ULCBM", "validity", "ulcbm"),
            row("The check: ULCBM by the rescaled loss", "rescaled/validity", "ulcbm"),
            row("VLG-CBM, at the threshold that it tunes", "validity", "vlg-cbm"),
            row("VLG-CBM, at its own 0.15", "validity", "vlg-cbm-published"),
            row("LaBo", "validity", "labo"),
        ],
    )


def compliance(kind: str) -> str:
    def cell(**where: object) -> str:
        low, high = (mean("cca_vs_nec.cca", 2, nec=nec, set=kind, **where) for nec in (10, 25))
        return f"{low}, {high}"

    return by_dataset(by_method(ALL, cell))


def leads() -> str:
    cell = partial(with_interval, "leads", "lead", "+", method="ulcbm")
    measures: dict[str, dict[str, object]] = {
        "Accuracy": {"measure": "accuracy"},
        "Worst class": {"measure": "worst_class_accuracy"},
        "Accuracy at NEC 5": {"measure": "accuracy", "nec": 5},
        "CCA at NEC 10": {"measure": "cca", "nec": 10},
        "CCA at NEC 20": {"measure": "cca", "nec": 20},
        "CCA at NEC 25": {"measure": "cca", "nec": 25},
    }
    rivals = {"vlg-cbm": "VLG-CBM", "labo": "LaBo", "no-detector": "no detector"}
    return by_dataset(
        (f"{title}, over {name}", partial(cell, rival=rival, **where))
        for title, where in measures.items()
        for rival, name in rivals.items()
    )


def augmentation() -> str:
    rows = [
        (f"Labels a trial: {outcome}", partial(mean, "pastes.labels", 0, outcome=outcome))
        for outcome in ("pasted", "no room", "no target")
    ]
    auc = partial(mean, "concept_auc.concept_auc")
    rows += [
        ("ULCBM's concept AUC, trained jointly", partial(auc, method="ulcbm")),
        ("The same, concept layer first", partial(auc, method="ulcbm-sequential")),
    ]
    return by_dataset(rows)


def methods(cell: Callable[..., str], names: Iterable[str] = WITH_DENSE) -> Callable[[], str]:
    return lambda: by_dataset(by_method(names, cell))


def _sets(**where: object) -> str:
    return f"{mean('class_sets.coverage', **where)}, {mean('class_sets.set_size', 2, **where)}"


TABLES: dict[str, Callable[[], str]] = {
    "risks": risks,
    "encoders": encoders,
    "accuracy": methods(partial(spread, "accuracy.accuracy")),
    "worst_class": methods(partial(spread, "accuracy.worst_class_accuracy", 2)),
    "nec": methods(partial(mean, "accuracy.nec", 0), [m for m in ALL if m != "labo"]),
    "compliance": partial(compliance, "top-concepts"),
    "positive_terms": partial(compliance, "positive-terms"),
    "leads": leads,
    "augmentation": augmentation,
    "ulcbm_sets": methods(_sets),
}
