"""The tables of the audit's results."""

from collections.abc import Callable
from functools import partial
from itertools import product

from tools.quoted.lookup import grid, mean, spread
from tools.quoted.ulcbm import by_dataset
from ulcbm_lib.plots.style import METHODS

AUDITED = {"cub": "CUB", "scenes": "`scenes`"}


def labels() -> str:
    cells = [
        *product(AUDITED, ("precision", "recall", "false_presence")),
        ("scenes", "decoys_kept"),
    ]
    return grid(
        ["Labels", "CUB: precision", "Recall", "False presence"]
        + ["`scenes`: precision", "Recall", "False presence", "Decoys kept"],
        (
            [
                METHODS[m].title,
                *(mean(f"audit/label_audit.{c}", dataset=d, method=m) for d, c in cells),
            ]
            for m in ("no-detector", "ulcbm", "labo", "vlg-cbm", "ulcbm-verified")
        ),
    )


def trade_off() -> str:
    levels: dict[str, dict[str, object]] = {
        f"False presence {alpha}": {"control": "false_presence", "alpha": alpha}
        for alpha in (0.05, 0.1, 0.2, 0.4)
    }
    levels["The paper's levels"] = {"control": "paper"}
    cells = list(product(AUDITED, (("recall", 2), ("div", 2), ("accuracy", 3))))
    return grid(
        ["Level", "CUB: recall", "Diversity loss", "Accuracy"]
        + ["`scenes`: recall", "Diversity loss", "Accuracy"],
        (
            [title]
            + [
                mean(f"audit/trade_off.{c}", n, dataset=d, scorer="verified", **at)
                for d, (c, n) in cells
            ]
            for title, at in levels.items()
        ),
    )


def occlusion() -> str:
    share = partial(spread, "audit/occlusion_uncertainty.share_increased", 2, method="prob-ulcbm")
    rows = [
        (f"Share of images whose {level} uncertainty rises", partial(share, level=level))
        for level in ("concept", "class")
    ]
    return by_dataset(rows, AUDITED)


TABLES: dict[str, Callable[[], str]] = {
    "labels": labels,
    "trade_off": trade_off,
    "prob_ulcbm": occlusion,
}
