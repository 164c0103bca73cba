"""The table of both papers' claims."""

from itertools import starmap

from tools.quoted import claims_probcbm, claims_ulcbm
from tools.quoted.lookup import ROOT, grid
from tools.quoted.verdicts import Verdict


def _link(notebook: str) -> str:
    (path,) = (ROOT / "notebooks").glob(f"{notebook}*.ipynb")
    return f"[{notebook.removeprefix('appendix/')}](../{path.relative_to(ROOT).as_posix()})"


def _verdict(verdict: Verdict | str) -> tuple[str, str]:
    if isinstance(verdict, str):
        return "", verdict
    return " to ".join(f"{end:+.4f}" for end in verdict.interval or ()), verdict.text


def checks() -> str:
    """Each of ULCBM's leads on CUB, under the protocol and under each check."""

    def cell(verdict: Verdict | None) -> str:
        return "{1}: {0}".format(*_verdict(verdict)) if verdict else ""

    def row(claim: str, lead: claims_ulcbm.Lead) -> list[str]:
        others = map(lead.checks("cub").get, claims_ulcbm.CHECKS)
        return [claim, cell(lead.under(claims_ulcbm.PROTOCOL, "cub")), *map(cell, others)]

    made = "Rescaled loss", "Concept layer first", "The concepts used", "ResNet-18 trained on CUB"
    return grid(["Claim on CUB", "The protocol", *made], starmap(row, claims_ulcbm.LEADS.items()))


def claims() -> str:
    papers = {"ULCBM": claims_ulcbm.claims(), "ProbCBM": claims_probcbm.claims()}
    return grid(
        ["Where", "Claim", "The paper", "Ours", "Setting", "Notebook", "Interval", "Verdict"],
        (
            [
                f"{paper}, {claim.where}",
                *claim[1:5],
                _link(claim.notebook),
                *_verdict(claim.verdict),
            ]
            for paper, own in papers.items()
            for claim in own
        ),
    )
