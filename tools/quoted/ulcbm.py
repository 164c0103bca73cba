"""The tables of ULCBM's results."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from tools.quoted.lookup import DATASETS, NoRowsError, grid, mean, spread, values
from ulcbm_lib.plots.style import METHODS

ALL = ("ulcbm", "ulcbm-no-aug", "vlg-cbm", "labo", "no-detector", "random-concepts")
WITH_DENSE = (*ALL, "linear-probe", "prob-ulcbm")
# With CLIP RN50 on all training images: the probe from CLIP's paper, the rest from VLG-CBM's.
PUBLISHED = {
    "linear-probe": ("88.7", "70.1"),
    "ulcbm": ("not given", "not given"),
    "vlg-cbm": ("88.55", "65.73"),
    "labo": ("78.69", "44.82"),
    "no-detector": ("", ""),
    "random-concepts": ("67.55", "29.52"),
}
Rows = Iterable[tuple[str, Callable[..., str]]]


def by_dataset(rows: Rows, datasets: Mapping[str, str] = DATASETS) -> str:
    def shown(cell: Callable[..., str], dataset: str) -> str:
        try:
            return cell(dataset=dataset)
        except NoRowsError:
            return "not run"

    return grid(
        ["", *datasets.values()],
        ([title, *(shown(cell, name) for name in datasets)] for title, cell in rows),
    )


def by_method(methods: Iterable[str], cell: Callable[..., str]) -> Rows:
    return [(METHODS[method].title, partial(cell, method=method)) for method in methods]


def headline() -> str:
    def row(method: str) -> list[str]:
        dense = method == "linear-probe"
        source, at = ("accuracy.accuracy", {}) if dense else ("cca_vs_nec.accuracy", {"nec": 5})
        ten, hundred, cub = (
            f"{100 * values(source, dataset=name, method=method, **at).mean():.1f}"
            for name in DATASETS
        )
        title, theirs = METHODS[method].title + ", NEC 5" * (not dense), PUBLISHED[method]
        return [title, ten, theirs[0], hundred, theirs[1], cub]

    header = ["Accuracy, %", "CIFAR-10", "Published", "CIFAR-100", "Published", "CUB, 50 classes"]
    return grid(header, map(row, PUBLISHED))


def encoders() -> str:
    def row(method: str) -> list[str]:
        clip = spread("accuracy.accuracy", dataset="cub", method=method)
        unpasted = method.removesuffix("-no-aug")  # that profile pastes nothing
        return [METHODS[method].title, clip, spread("siglip/accuracy.accuracy", method=unpasted)]

    return grid(["CUB", "CLIP RN50", "SigLIP, a **stand-in**"], map(row, WITH_DENSE[1:]))


def readings() -> str:
    risk = partial(mean, "validity.risk", method="ulcbm")
    lowest = partial(mean, "binding_loss.lowest_level")
    forms = {"As printed": "dis_printed", "Once for each box": "dis_per_box"}
    measures = {"at ULCBM's threshold": risk, "the lowest level that any threshold meets": lowest}
    return by_dataset(
        (f"{form}: {title}", partial(cell, loss=loss))
        for form, loss in forms.items()
        for title, cell in measures.items()
    )


def risks() -> str:
    risk = partial(spread, "validity.risk")
    rows = [
        ("ULCBM: discriminability, level 0.7", partial(risk, method="ulcbm", loss="dis")),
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
    "readings": readings,
    "encoders": encoders,
    "accuracy": methods(partial(spread, "accuracy.accuracy")),
    "worst_class": methods(partial(spread, "accuracy.worst_class_accuracy", 2)),
    "nec": methods(partial(mean, "accuracy.nec", 0), (*ALL[:3], *ALL[4:])),
    "compliance": compliance,
    "augmentation": augmentation,
    "ulcbm_sets": methods(_sets),
}
