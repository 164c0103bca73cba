"""The tables of ProbCBM's results."""

from collections.abc import Callable, Sequence
from functools import partial

from tools.quoted.lookup import grid, mean, spread, table, title_of
from tools.quoted.ulcbm import Rows
from ulcbm_lib.data import spec_of
from ulcbm_lib.plots.style import METHODS

COMPARED = ("probcbm", "cbm", "cbm-mc-dropout", "cem")
PATCH = spec_of("cub").occlusion
LEVELS = ("concept", "class")


def on_cub(rows: Rows, methods: Sequence[str] = COMPARED) -> str:
    """A column for each method. A cell may name another data set."""
    return grid(
        ["", *(METHODS[method].title for method in methods)],
        ([title, *(cell(method=method) for method in methods)] for title, cell in rows),
    )


def _corrected(groups: int, order: str) -> Callable[..., str]:
    return partial(mean, "intervention.accuracy", dataset="cub", groups=groups, order=order)


def _rises(dataset: str, size: float, level: str) -> Callable[..., str]:
    source = "occlusion_sizes.share_increased"
    return partial(spread, source, 2, dataset=dataset, size=size, level=level)


def accuracy() -> str:
    def row(method: str) -> list[str]:
        return [METHODS[method].title] + [
            spread(f"prediction_accuracy.{level}_accuracy", digits, dataset=name, method=method)
            for name, digits in (("cub", 3), ("awa2", 3), ("digits", 4))
            for level in LEVELS
        ]

    methods = "probcbm", "probcbm-no-sampling", "probcbm-deterministic", "cbm", "cem"
    names = map(title_of, ("cub", "awa2", "digits"))
    header = ["Method", *(f"{name}: {of}" for name in names for of in ("concepts", "classes"))]
    return grid(header, map(row, (*methods, "always-absent")))


def occlusion() -> str:
    hidden = {
        "CUB, the paper's patch": ("cub", PATCH),
        "CUB, half the side": ("cub", 0.5),
        f"{title_of('awa2')}, the paper's patch": ("awa2", spec_of("awa2").occlusion),
        f"{title_of('digits')}, half a digit": ("digits", 0.5),
    }
    return on_cub(
        (f"{title}: {level}", _rises(*where, level))
        for title, where in hidden.items()
        for level in LEVELS
    )


def parts() -> str:
    share = partial(spread, "occlusion_parts.share_increased", 2)
    return on_cub(
        (f"Concepts whose part is {part}", partial(share, part=part))
        for part in ("covered", "in view")
    )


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


def sets() -> str:
    return on_cub(
        [
            ("Coverage", partial(spread, "class_sets.coverage", 2, dataset="cub")),
            ("Classes in a set", partial(mean, "class_sets.set_size", 1, dataset="cub")),
        ]
    )


TABLES: dict[str, Callable[[], str]] = {
    "prediction_accuracy": accuracy,
    "occlusion": occlusion,
    "occlusion_parts": parts,
    "trunks": partial(trunks, "occlusion_trunks"),
    "earlier_trunks": partial(trunks, "earlier/occlusion_trunks"),
    "corrections": corrections,
    "probcbm_sets": sets,
}
