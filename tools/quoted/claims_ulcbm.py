"""ULCBM's claims, each with the rule that gives its verdict."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from tools.quoted.lookup import DATASETS, mean, rows_of, spread, title_of, values, with_spread
from tools.quoted.verdicts import Claim, Verdict, above, ahead, at_most, checked, credited, every

LEVELS = {"dis_per_box": 0.7, "cov": 0.2, "div": 0.2}
READINGS = {"dis_per_box": "every box counted", "dis_printed": "Equation 1 as printed"}
RIVALS = ("vlg-cbm", "labo")
THREE = "ULCBM, VLG-CBM, LaBo"
NECS = (10, 15, 20, 25)
BY_THE_PROTOCOL = ("cub", "cifar100")


class Reading(NamedTuple):
    """Where the leads of the protocol, or of one of its checks, are to be found."""

    table: str = "leads"
    method: str = "ulcbm"
    cca: str = "cca"


PROTOCOL = Reading()
CHECKS = {  # each choice, and the leads with it made the other way
    "the reading of Equation 1": Reading("rescaled/leads"),
    "joint training": Reading(method="ulcbm-sequential"),
    "CCA's set": Reading(cca="cca_of_terms"),
    "the encoder": Reading("backbone_leads"),
}


class Lead(NamedTuple):
    """A claim that ULCBM is ahead of some rivals, at each of some NECs or with its own."""

    measure: str
    necs: Sequence[int] = ()
    rivals: Sequence[str] = RIVALS

    def verdict(self, dataset: str) -> Verdict:
        verdict = self.under(PROTOCOL, dataset)
        assert verdict
        return checked(verdict, self.checks(dataset))

    def checks(self, dataset: str) -> dict[str, Verdict]:
        found = {choice: self.under(reading, dataset) for choice, reading in CHECKS.items()}
        if self.measure != "cca":
            del found["CCA's set"]
        if self.rivals != RIVALS:  # only the joint model has a twin without pasting
            del found["joint training"]
        return {choice: verdict for choice, verdict in found.items() if verdict}

    def under(self, reading: Reading, dataset: str) -> Verdict | None:
        """Notebook 05 has worked out these intervals. None, if this reading has none."""
        measure = reading.cca if self.measure == "cca" else self.measure
        rows = rows_of(reading.table, dataset=dataset, method=reading.method, measure=measure)
        rows = rows[rows["nec"].isin(self.necs) if self.necs else rows["nec"].isna()]
        verdict = _over(rows, self.rivals)
        over_control = _over(rows, ["no-detector"])
        if verdict and over_control and self.rivals == RIVALS:
            return credited(verdict, over_control)
        return verdict


def _over(leads: pd.DataFrame, rivals: Sequence[str]) -> Verdict | None:
    rows = leads[leads["rival"].isin(rivals)]
    each = [ahead(ends) for ends in zip(rows["low"], rows["high"], strict=True)]
    return every(*each) if each else None


LEADS = {
    "The highest CCA from NEC 10 to 25": Lead("cca", NECS),
    "The highest CCA at NEC 10": Lead("cca", [10]),
    "The highest accuracy": Lead("accuracy"),
    "The highest worst-class accuracy": Lead("worst_class_accuracy"),
    "Pasting lifts the worst class": Lead("worst_class_accuracy", rivals=["ulcbm-no-aug"]),
}
CHECKED_ON = {
    "cub": list(LEADS),
    "cifar100": [
        "The highest CCA from NEC 10 to 25",
        "The highest accuracy",
        "The highest worst-class accuracy",
    ],
}


def claims() -> Iterator[Claim]:
    yield from map(_validity, BY_THE_PROTOCOL)
    yield from _discriminability()
    yield _false_concepts()
    yield from map(_compliance, BY_THE_PROTOCOL)
    yield _compliance_at_10()
    yield from _accuracy()
    yield from map(_pasting, DATASETS)


def _validity(name: str) -> Claim:
    risk = partial(values, "validity.risk", dataset=name, method="ulcbm")
    return Claim(
        "Theorem 1, Figure 1",
        "At one threshold, discriminability, coverage and diversity meet their levels",
        "At most 0.7, 0.2, 0.2",
        ", ".join(with_spread(risk(loss=loss)) for loss in LEVELS),
        title_of(name),
        "03",
        every(*(at_most(risk(loss=loss), level) for loss, level in LEVELS.items())),
    )


def _discriminability() -> Iterator[Claim]:
    for loss, reading in READINGS.items():
        risk = partial(values, "validity.risk", dataset="cub", loss=loss)
        ours, *theirs = (risk(method=m) for m in ("ulcbm", "vlg-cbm-published", "labo"))
        yield Claim(
            "Figure 1",
            "Only ULCBM holds discriminability to 0.7: ULCBM, VLG-CBM at its own 0.15, LaBo",
            "On CIFAR-10: 0.68, 0.99, 0.88",
            ", ".join(with_spread(found) for found in (ours, *theirs)),
            f"CUB, {reading}",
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


def _ccas(dataset: str, nec: int) -> str:
    cca = partial(mean, "cca_vs_nec.cca", dataset=dataset, nec=nec, set="top-concepts")
    return ", ".join(cca(method=method) for method in ("ulcbm", *RIVALS))


def _compliance(name: str) -> Claim:
    return Claim(
        "Figure 3",
        f"ULCBM has the highest CCA from NEC 10 to 25: {THREE}",
        "At all four",
        f"At 25: {_ccas(name, 25)}",
        title_of(name),
        "05",
        LEADS["The highest CCA from NEC 10 to 25"].verdict(name),
    )


def _compliance_at_10() -> Claim:
    return Claim(
        "Figure 3",
        f"It leads at NEC 10: {THREE}",
        "0.75, 0.67, 0.69",
        _ccas("cub", 10),
        "CUB",
        "05",
        LEADS["The highest CCA at NEC 10"].verdict("cub"),
    )


def _accuracy() -> Iterator[Claim]:
    for column, measure, on_cub in (
        ("accuracy", "accuracy", "0.755, 0.744, 0.634"),
        ("worst_class_accuracy", "worst-class accuracy", "0.250, 0.200, 0.167"),
    ):
        for name in DATASETS:
            found = partial(spread, f"accuracy.{column}", dataset=name)
            yield Claim(
                "Figure 4",
                f"ULCBM has the highest {measure}: {THREE}",
                on_cub if name == "cub" else "Ahead",
                ", ".join(found(method=method) for method in ("ulcbm", *RIVALS)),
                title_of(name),
                "05",
                LEADS[f"The highest {measure}"].verdict(name),
            )


def _pasting(name: str) -> Claim:
    worst = partial(spread, "accuracy.worst_class_accuracy", dataset=name)
    pasted = mean("pastes.labels", 0, dataset=name, outcome="pasted")
    verdict: Verdict | str = "Not tested: few images have room, and a patch is 5 to 8 px wide"
    if name == "cub":
        verdict = LEADS["Pasting lifts the worst class"].verdict(name)
    return Claim(
        "Figure 4",
        "Pasting lifts the worst class: with it, without",
        "0.250, 0.200" if name == "cub" else "Higher with it",
        f"{worst(method='ulcbm')}, {worst(method='ulcbm-no-aug')}, with {pasted} pasted images",
        title_of(name),
        "05",
        verdict,
    )
