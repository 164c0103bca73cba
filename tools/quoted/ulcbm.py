"""The tables of ULCBM's results."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from tools.quoted.lookup import DATASETS, NoRowsError, grid, mean, spread, values
from ulcbm_lib.plots.style import METHODS

ALL = ("ulcbm", "ulcbm-no-aug", "vlg-cbm", "labo", "no-detector", "random-concepts")
WITH_DENSE = (*ALL, "linear-probe", "prob-ulcbm")
# With CLIP RN50 on all training images: the probe from Label-free CBM, the rest from VLG-CBM.
PUBLISHED = {
    "linear-probe": ("88.8", "70.1"),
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
    risk, kept = partial(mean, "validity.risk"), partial(mean, "binding_loss.share_kept", 2)
    per_box = partial(risk, loss="dis_per_box")
    return by_dataset(
        [
            ("Every box counted: ULCBM", partial(per_box, method="ulcbm")),
            ("The share of the pool that this keeps", partial(kept, loss="dis_per_box")),
            ("VLG-CBM at its own 0.15", partial(per_box, method="vlg-cbm-published")),
            ("VLG-CBM at the threshold that we tune", partial(per_box, method="vlg-cbm")),
            ("LaBo, which has no boxes", partial(per_box, method="labo")),
            ("As printed: every candidate kept", partial(risk, loss="dis_printed", method="ulcbm")),
            ("Ours, at the labels' threshold", partial(risk, loss="dis", method="ulcbm")),
        ]
    )


def risks() -> str:
    risk = partial(spread, "validity.risk")
    rows = [
        ("ULCBM: discriminability, level 0.7", partial(risk, method="ulcbm", loss="dis_per_box")),
        ("ULCBM: coverage, level 0.2", partial(risk, method="ulcbm", loss="cov")),
        ("ULCBM: diversity, level 0.2", partial(risk, method="ulcbm", loss="div")),
        ("VLG-CBM: diversity", partial(risk, method="vlg-cbm", loss="div")),
        ("LaBo: diversity", partial(risk, method="labo", loss="div")),
        ("Candidates a class", partial(mean, "concept_pools.per_class", 1, outcome="kept")),
        ("Share that ULCBM keeps", partial(mean, "binding_loss.share_kept", 2, loss="div")),
    ]
    return by_dataset(rows)


def compliance(kind: str) -> str:
    def cell(**where: object) -> str:
        low, high = (mean("cca_vs_nec.cca", 2, nec=nec, set=kind, **where) for nec in (10, 25))
        return f"{low}, {high}"

    return by_dataset(by_method(ALL, cell))


def leads() -> str:
    def cell(**where: object) -> str:
        lead, low, high = (
            values(f"leads.{end}", **where).item() for end in ("lead", "low", "high")
        )
        text = f"{lead:+.3f} ({low:+.3f} to {high:+.3f})"
        return f"**{text}**" if low * high > 0 else text

    measures: dict[str, dict[str, object]] = {
        "Accuracy": {"measure": "accuracy"},
        "Worst class": {"measure": "worst_class_accuracy"},
        "CCA at NEC 10": {"measure": "cca", "nec": 10},
        "CCA at NEC 25": {"measure": "cca", "nec": 25},
    }
    rivals = {"vlg-cbm": "VLG-CBM", "labo": "LaBo", "ulcbm-no-aug": "no pasting"}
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
    "compliance": partial(compliance, "top-concepts"),
    "positive_terms": partial(compliance, "positive-terms"),
    "leads": leads,
    "augmentation": augmentation,
    "ulcbm_sets": methods(_sets),
}
