"""The table of both papers' claims."""

import json
from collections.abc import Callable, Iterable

from tools.quoted import claims_probcbm, claims_ulcbm
from tools.quoted.lookup import ROOT, grid, title_of
from tools.quoted.verdicts import Claim, Verdict

CHECK_TITLES = {
    "the reading of Equation 1": "Rescaled loss",
    "joint training": "Concept layer first",
    "CCA's set": "The concepts used",
    "the encoder": "ResNet-18 trained on CUB",
}
# For each of a report's main figures: its claims in short, and how their rows in the table begin.
OF_THE_REPORT = {
    "validity": {"The guarantee": "At one threshold"},
    "accuracy": {
        "The highest accuracy": "ULCBM has the highest accuracy",
        "The best worst class": "ULCBM has the highest worst-class",
    },
    "cca_vs_nec": {"The highest CCA": "ULCBM has the highest CCA"},
    "occlusion_uncertainty": {
        "A lead in concept uncertainty": "A patch raises concept",
        "A lead in class uncertainty": "A patch raises class",
    },
    "intervention": {"A lead over a random order": "The uncertainty order beats"},
}


def _link(text: str, notebook: str) -> str:
    (path,) = (ROOT / "notebooks").glob(f"{notebook}*.ipynb")
    return f"[{text}](../{path.relative_to(ROOT).as_posix()})"


def _verdict(verdict: Verdict | str) -> tuple[str, str]:
    if isinstance(verdict, str):
        return "", verdict
    return " to ".join(f"{end:+.4f}" for end in verdict.interval or ()), verdict.text


def checks(dataset: str) -> str:
    """Each of ULCBM's leads, under the protocol and under each check that ran on the data set."""

    def cell(verdict: Verdict | None) -> str:
        return "{1}: {0}".format(*_verdict(verdict)) if verdict else ""

    leads = {claim: claims_ulcbm.LEADS[claim] for claim in claims_ulcbm.CHECKED_ON[dataset]}
    found = {claim: lead.checks(dataset) for claim, lead in leads.items()}
    choices = [choice for choice in CHECK_TITLES if any(choice in own for own in found.values())]
    rows = []
    for claim, lead in leads.items():
        verdicts = [lead.under(claims_ulcbm.PROTOCOL, dataset), *map(found[claim].get, choices)]
        rows.append([claim, *map(cell, verdicts)])
    titles = [CHECK_TITLES[choice] for choice in choices]
    return grid([f"Claim on {title_of(dataset)}", "The protocol", *titles], rows)


def claims(own: Callable[[], Iterable[Claim]]) -> str:
    """A row that goes on from the one above does not repeat its place or its claim."""
    rows = []
    last = None
    for claim in own():
        named = [_link(claim.where, claim.notebook), claim.claim]
        if last and last[:2] == claim[:2]:
            named = ["", ""]
        rows.append([*named, *claim[2:5], *_verdict(claim.verdict)])
        last = claim
    return grid(["Where", "Claim", "The paper", "Ours", "Setting", "Interval", "Verdict"], rows)


def for_reports() -> str:
    """The verdicts on CUB that a run's report sets beside its own figures, as JSON."""
    on_cub = [c for c in (*claims_ulcbm.claims(), *claims_probcbm.claims()) if c.setting == "CUB"]

    def verdict(start: str) -> str:
        (claim,) = (claim for claim in on_cub if claim.claim.startswith(start))
        text = _verdict(claim.verdict)[1].strip("*")
        return text[0].lower() + text[1:]

    verdicts = {
        figure: {short: verdict(start) for short, start in own.items()}
        for figure, own in OF_THE_REPORT.items()
    }
    return json.dumps(verdicts, indent=1) + "\n"
