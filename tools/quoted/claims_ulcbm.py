"""ULCBM's claims, each with the rule that gives its verdict."""

from collections.abc import Iterator
from functools import partial

from tools.quoted.lookup import DATASETS, mean, spread, values, with_spread
from tools.quoted.verdicts import Claim, Outcome, Verdict, above, ahead, at_most, every

LEVELS = {"dis_per_box": 0.7, "cov": 0.2, "div": 0.2}
READINGS = {"dis_per_box": "every box counted", "dis_printed": "Equation 1 as printed"}
RIVALS = ("vlg-cbm", "labo")
THREE = "ULCBM, VLG-CBM, LaBo"
NECS = (10, 15, 20, 25)


def claims(folder: str = "") -> Iterator[Claim]:
    """With a `folder` below figures/, they are the claims on CUB by the run in that folder."""
    names = ["cub"] if folder else list(DATASETS)
    yield from (_validity(folder, name) for name in names)
    if not folder:
        yield from _discriminability()
        yield _false_concepts()
    yield from (_compliance(folder, name) for name in names if name != "cifar10")
    yield _compliance_at_10(folder)
    yield from _accuracy(folder, names)
    yield from (_pasting(folder, name) for name in names)


def _lead(folder: str, dataset: str, measure: str, *rivals: str, **at: int) -> Verdict:
    """Notebook 05 has worked out these intervals."""

    def end(name: str, rival: str) -> float:
        where = {"dataset": dataset, "measure": measure, "rival": rival} | at
        return float(values(f"{folder}leads.{name}", **where).item())

    return every(*(ahead((end("low", rival), end("high", rival))) for rival in rivals))


def _validity(folder: str, name: str) -> Claim:
    risk = partial(values, f"{folder}validity.risk", dataset=name, method="ulcbm")
    return Claim(
        "Theorem 1, Figure 1",
        "Discriminability, coverage and diversity meet their levels",
        "At most 0.7, 0.2, 0.2",
        ", ".join(with_spread(risk(loss=loss)) for loss in LEVELS),
        DATASETS[name],
        "03",
        every(*(at_most(risk(loss=loss), level) for loss, level in LEVELS.items())),
    )


def _discriminability() -> Iterator[Claim]:
    for loss, reading in READINGS.items():
        risk = partial(values, "validity.risk", dataset="cifar10", loss=loss)
        ours, *theirs = (risk(method=m) for m in ("ulcbm", "vlg-cbm-published", "labo"))
        yield Claim(
            "Figure 1",
            "Only ULCBM holds discriminability to 0.7: ULCBM, VLG-CBM at its own 0.15, LaBo",
            "0.68, 0.99, 0.88",
            ", ".join(with_spread(found, 2) for found in (ours, *theirs)),
            f"CIFAR-10, {reading}",
            "03",
            every(at_most(ours, 0.7), *(above(found, 0.7) for found in theirs)),
        )


def _false_concepts() -> Claim:
    among = [values(f"scenes/dropped_concepts.absent_of_{them}") for them in ("dropped", "all")]
    return Claim(
        "Figure 2",
        "What the threshold drops is false: the share absent, of those dropped and of all",
        "One example",
        ", ".join(with_spread(share, 2) for share in among),
        "`scenes`, **generated**",
        "03",
        above(*among),
    )


def _ccas(folder: str, dataset: str, nec: int) -> str:
    cca = partial(mean, f"{folder}cca_vs_nec.cca", 2, dataset=dataset, nec=nec, set="top-concepts")
    return ", ".join(cca(method=method) for method in ("ulcbm", *RIVALS))


def _compliance(folder: str, name: str) -> Claim:
    each = [_lead(folder, name, "cca", *RIVALS, nec=nec) for nec in NECS]
    count = sum(verdict.outcome is Outcome.HOLDS for verdict in each)
    return Claim(
        "Figure 3",
        f"ULCBM has the highest CCA from NEC 10 to 25: {THREE}",
        "At all four",
        f"Shown at {count} of four. At 25: {_ccas(folder, name, 25)}",
        DATASETS[name],
        "05",
        every(*each),
    )


def _compliance_at_10(folder: str) -> Claim:
    return Claim(
        "Figure 3",
        f"It leads at NEC 10: {THREE}",
        "0.75, 0.67, 0.69",
        _ccas(folder, "cub", 10),
        "CUB",
        "05",
        _lead(folder, "cub", "cca", *RIVALS, nec=10),
    )


def _accuracy(folder: str, names: list[str]) -> Iterator[Claim]:
    for column, measure, on_cub in (
        ("accuracy", "accuracy", "0.755, 0.744, 0.634"),
        ("worst_class_accuracy", "worst-class accuracy", "0.250, 0.200, 0.167"),
    ):
        for name in names:
            found = partial(spread, f"{folder}accuracy.{column}", dataset=name)
            yield Claim(
                "Figure 4",
                f"ULCBM has the highest {measure}: {THREE}",
                f"On 200 classes, so not comparable: {on_cub}" if name == "cub" else "Ahead",
                ", ".join(found(method=method) for method in ("ulcbm", *RIVALS)),
                DATASETS[name],
                "05",
                _lead(folder, name, column, *RIVALS),
            )


def _pasting(folder: str, name: str) -> Claim:
    worst = partial(spread, f"{folder}accuracy.worst_class_accuracy", dataset=name)
    return Claim(
        "Figure 4",
        "Pasting lifts the worst class: with it, without",
        "On 200 classes: 0.250, 0.200" if name == "cub" else "Higher with it",
        f"{worst(method='ulcbm')}, {worst(method='ulcbm-no-aug')}",
        DATASETS[name],
        "05",
        _lead(folder, name, "worst_class_accuracy", "ulcbm-no-aug"),
    )
