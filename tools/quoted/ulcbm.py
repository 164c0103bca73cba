"""The tables of ULCBM's results."""

import math
from collections.abc import Callable
from functools import partial

from tools.quoted.lookup import DATASETS, NoRowsError, grid, mean, rows_of, spread, title_of
from ulcbm_lib.plots.style import METHODS

ALL = (
    *("ulcbm", "ulcbm-no-aug", "ulcbm-sequential"),
    *("vlg-cbm", "labo", "no-detector", "random-concepts", "linear-probe"),
)


def encoders() -> str:
    def cell(name: str, **where: object) -> str:
        rows = rows_of(name, dataset="cub", measure="accuracy", **{"nec": math.nan} | where)
        return "{:.3f} ({:.3f} to {:.3f})".format(*rows[["mean", "low", "high"]].iloc[0])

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


def accuracy() -> str:
    def cell(method: str, dataset: str) -> str:
        try:
            return spread("accuracy.accuracy", method=method, dataset=dataset)
        except NoRowsError:
            return "not measured"

    rows = ([METHODS[m].title, *(cell(m, dataset) for dataset in DATASETS)] for m in ALL)
    return grid(["", *map(title_of, DATASETS)], rows)


TABLES: dict[str, Callable[[], str]] = {"risks": risks, "encoders": encoders, "accuracy": accuracy}
