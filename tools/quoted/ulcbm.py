"""The tables of ULCBM's results."""

from collections.abc import Callable, Iterable
from functools import partial

from tools.quoted.lookup import DATASETS, NoRowsError, grid, mean, spread
from ulcbm_lib.plots.style import METHODS

ALL = ("ulcbm", "ulcbm-no-aug", "vlg-cbm", "labo", "no-detector", "random-concepts")
WITH_DENSE = (*ALL, "linear-probe", "prob-ulcbm")
Rows = Iterable[tuple[str, Callable[..., str]]]


def by_dataset(rows: Rows, datasets: Iterable[str] = DATASETS) -> str:
    def shown(cell: Callable[..., str], dataset: str) -> str:
        try:
            return cell(dataset=dataset)
        except NoRowsError:
            return "not run"

    return grid(
        ["", *(DATASETS[name] for name in datasets)],
        ([title, *(shown(cell, name) for name in datasets)] for title, cell in rows),
    )


def by_method(methods: Iterable[str], cell: Callable[..., str]) -> Rows:
    return [(METHODS[method].title, partial(cell, method=method)) for method in methods]


def headline() -> str:
    risk = partial(mean, "validity.risk", method="ulcbm", loss="div")
    methods = "ulcbm", "vlg-cbm", "labo", "no-detector", "linear-probe"
    rows = by_method(methods, partial(mean, "accuracy.accuracy"))
    rows = [(f"Accuracy: {title}", cell) for title, cell in rows]
    return by_dataset([("ULCBM's diversity risk, at the level 0.2", risk), *rows], [*DATASETS][:3])


def risks() -> str:
    risk = partial(spread, "validity.risk")
    rows = [
        ("ULCBM: discriminability, level 0.7", partial(risk, method="ulcbm", loss="dis")),
        ("ULCBM: the same as printed", partial(risk, method="ulcbm", loss="dis_printed")),
        ("ULCBM: coverage, level 0.2", partial(risk, method="ulcbm", loss="cov")),
        ("ULCBM: diversity, level 0.2", partial(risk, method="ulcbm", loss="div")),
        ("VLG-CBM: diversity", partial(risk, method="vlg-cbm", loss="div")),
        ("LaBo: diversity", partial(risk, method="labo", loss="div")),
        ("Candidates a class", partial(mean, "concept_pools.per_class", 1, outcome="kept")),
        ("Share that ULCBM keeps", partial(mean, "binding_loss.share_kept", 2, loss="div")),
    ]
    return by_dataset(rows)


def compliance() -> str:
    def cell(**where: object) -> str:
        low, high = (mean("cca_vs_nec.cca", 2, nec=nec, **where) for nec in (10, 25))
        return f"{low}, {high}; {mean('cca_vs_nec.accuracy', nec=5, **where)}"

    return by_dataset(by_method(ALL, cell))


def augmentation() -> str:
    rows = [
        (f"Labels a trial: {outcome}", partial(mean, "pastes.labels", 0, outcome=outcome))
        for outcome in ("pasted", "no room", "no target", "over the cap")
    ]
    auc = partial(mean, "concept_auc.concept_auc", method="ulcbm")
    rows += [
        ("ULCBM's concept AUC, trained jointly", partial(auc, training="joint")),
        ("The same, concept layer first", partial(auc, training="sequential")),
    ]
    return by_dataset(rows)


def methods(cell: Callable[..., str], names: Iterable[str] = WITH_DENSE) -> Callable[[], str]:
    return lambda: by_dataset(by_method(names, cell))


def _sets(**where: object) -> str:
    return f"{mean('class_sets.coverage', **where)}, {mean('class_sets.set_size', 2, **where)}"


TABLES: dict[str, Callable[[], str]] = {
    "ulcbm_headline": headline,
    "risks": risks,
    "accuracy": methods(partial(spread, "accuracy.accuracy")),
    "worst_class": methods(partial(spread, "accuracy.worst_class_accuracy", 2)),
    "nec": methods(partial(mean, "accuracy.nec", 0), (*ALL[:3], *ALL[4:])),
    "compliance": compliance,
    "augmentation": augmentation,
    "ulcbm_sets": methods(_sets),
}
