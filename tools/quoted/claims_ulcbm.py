"""ULCBM's claims, each with the rule that gives its verdict."""

from collections.abc import Iterator
from functools import partial

from tools.quoted.lookup import DATASETS, spread, values, with_spread
from tools.quoted.verdicts import Claim, Outcome, Verdict, above, at_most, every

REAL = list(DATASETS)
READINGS = {
    "dis_printed": "Equation 1 as printed",
    "dis_per_box": "a concept once for each box",
    "dis": "our Equation 1",
}
RIVALS = ("vlg-cbm", "labo")
THREE = "ULCBM, VLG-CBM, LaBo"


def claims() -> Iterator[Claim]:
    yield from _validity()
    absent = values("audit/label_audit.false_presence", dataset="cub", method="ulcbm")
    yield Claim(
        "Figure 2",
        "The threshold removes false concepts. We ask for half of them",
        "One example",
        f"Keeps {with_spread(absent, 2)} of the absent ones",
        "CUB's colours, SigLIP",
        "appendix/audit",
        above(1 - absent, 0.5),
    )
    yield from _compliance()
    yield from _accuracy()


def _validity() -> Iterator[Claim]:
    risk, levels = partial(values, "validity.risk"), {"dis": 0.7, "cov": 0.2, "div": 0.2}
    for name in REAL:
        own = {loss: risk(dataset=name, method="ulcbm", loss=loss) for loss in levels}
        yield Claim(
            "Theorem 1, Figure 1",
            "Discriminability, coverage and diversity meet their levels",
            "At most 0.7, 0.2, 0.2",
            ", ".join(map(with_spread, own.values())),
            f"{DATASETS[name]}, our Equation 1",
            "03",
            every(*(at_most(own[loss], level) for loss, level in levels.items())),
        )
    for loss, form in READINGS.items():
        ours, *theirs = (risk(dataset="cifar10", method=m, loss=loss) for m in ("ulcbm", *RIVALS))
        yield Claim(
            "Figure 1",
            f"Only ULCBM holds discriminability to 0.7: {THREE}",
            "0.68, 0.99, 0.88",
            ", ".join(with_spread(found, 2) for found in (ours, *theirs)),
            f"CIFAR-10, {form}",
            "03",
            every(at_most(ours, 0.7), *(above(found, 0.7) for found in theirs)),
        )


def _compliance() -> Iterator[Claim]:
    def leads(dataset: str, nec: int) -> Verdict:
        cca = partial(values, "cca_vs_nec.cca", dataset=dataset, nec=nec)
        return every(*(above(cca(method="ulcbm"), cca(method=rival)) for rival in RIVALS))

    def three(dataset: str, nec: int) -> str:
        cca = partial(spread, "cca_vs_nec.cca", 2, dataset=dataset, nec=nec)
        return ", ".join(cca(method=method) for method in ("ulcbm", *RIVALS))

    for name in REAL[1:]:
        each = [leads(name, nec) for nec in (10, 15, 20, 25)]
        count = sum(verdict.outcome is Outcome.HOLDS for verdict in each)
        yield Claim(
            "Figure 3",
            f"ULCBM has the highest CCA from NEC 10 to 25: {THREE}",
            "At all four",
            f"At {count} of four. At 25: {three(name, 25)}",
            DATASETS[name],
            "05",
            every(*each),
        )
    claim = f"It leads at NEC 10: {THREE}"
    yield Claim(
        "Figure 3", claim, "0.75, 0.67, 0.69", three("cub", 10), "CUB", "05", leads("cub", 10)
    )


def _accuracy() -> Iterator[Claim]:
    for column, measure, on_cub in (
        ("accuracy", "accuracy", "0.755, 0.744, 0.634"),
        ("worst_class_accuracy", "worst-class accuracy", "0.250, 0.200, 0.167"),
    ):
        for name in REAL:
            found = partial(values, f"accuracy.{column}", dataset=name)
            ours, *theirs = (found(method=method) for method in ("ulcbm", *RIVALS))
            yield Claim(
                "Figure 4",
                f"ULCBM has the highest {measure}: {THREE}",
                on_cub if name == "cub" else "Ahead of both",
                ", ".join(map(with_spread, (ours, *theirs))),
                DATASETS[name],
                "05",
                every(*(above(ours, other) for other in theirs)),
            )
    for name in REAL:
        worst = partial(values, "accuracy.worst_class_accuracy", dataset=name)
        pasted, plain = worst(method="ulcbm"), worst(method="ulcbm-no-aug")
        yield Claim(
            "Figure 4",
            "Pasting lifts the worst class: with it, without",
            "0.250, 0.200" if name == "cub" else "Higher with it",
            f"{with_spread(pasted)}, {with_spread(plain)}",
            DATASETS[name],
            "05",
            above(pasted, plain),
        )
