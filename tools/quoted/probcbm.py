"""The tables of ProbCBM's results."""

from collections.abc import Callable, Sequence
from functools import partial

from tools.quoted.lookup import grid, mean, table
from ulcbm_lib.data import spec_of
from ulcbm_lib.plots.style import METHODS

COMPARED = ("probcbm", "cbm", "cbm-mc-dropout", "cem")
PATCH = spec_of("cub").occlusion
LEVELS = ("concept", "class")


def on_cub(rows: Sequence[tuple[str, Callable[..., str]]]) -> str:
    """A column for each method."""
    return grid(
        ["", *(METHODS[method].title for method in COMPARED)],
        ([title, *(cell(method=method) for method in COMPARED)] for title, cell in rows),
    )


def _corrected(groups: int, order: str) -> Callable[..., str]:
    return partial(mean, "intervention.accuracy", dataset="cub", groups=groups, order=order)


def trunks(name: str) -> str:
    def row(trunk: str) -> list[str]:
        share = partial(mean, f"{name}.share_increased", 2, trunk=trunk)
        right = partial(mean, f"{name}.class_accuracy", trunk=trunk)
        readings = ("probcbm", "variance"), ("probcbm", "entropy"), ("cbm", "entropy")
        return [
            trunk[0].upper() + trunk[1:],
            *(
                ", ".join(share(method=m, measure=by, level=at) for at in LEVELS)
                for m, by in readings
            ),
            f"{right(method='probcbm')}, {right(method='cbm')}",
        ]

    header = ["Trunk", "ProbCBM", "ProbCBM, read by its entropy", "CBM", "Class accuracy of both"]
    return grid(header, map(row, table(name)["trunk"].unique()))


def corrections() -> str:
    def tenths(**where: object) -> str:
        right = partial(mean, "uncertainty_deciles.accuracy", 2, dataset="cub", **where)
        return f"{right(decile=1)}, {right(decile=10)}"

    return on_cub(
        [
            (
                "Concept accuracy in the most and least certain tenth",
                partial(tenths, level="concept"),
            ),
            ("Class accuracy in the same", partial(tenths, level="class")),
            ("7 groups corrected, the most uncertain first", _corrected(7, "uncertainty")),
            ("7 groups corrected at random", _corrected(7, "random")),
            ("All 28 groups corrected", _corrected(28, "random")),
        ]
    )


TABLES: dict[str, Callable[[], str]] = {
    "trunks": partial(trunks, "occlusion_trunks"),
    "earlier_trunks": partial(trunks, "earlier/occlusion_trunks"),
    "corrections": corrections,
}
