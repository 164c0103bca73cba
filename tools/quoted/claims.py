"""The table of both papers' claims."""

from tools.quoted import claims_probcbm, claims_ulcbm
from tools.quoted.lookup import ROOT, grid
from tools.quoted.verdicts import Claim, Verdict


def _link(notebook: str) -> str:
    (path,) = (ROOT / "notebooks").glob(f"{notebook}*.ipynb")
    return f"[{notebook.removeprefix('appendix/')}](../{path.relative_to(ROOT).as_posix()})"


def _verdict(verdict: Verdict | str) -> tuple[str, str]:
    if isinstance(verdict, str):
        return "", f"Not run: {verdict}"
    return " to ".join(f"{end:+.4f}" for end in verdict.interval or ()), verdict.outcome.value


def both_runs() -> list[tuple[Claim, Claim]]:
    """Each of ULCBM's claims on CUB, by the first run and by the second."""
    first = [claim for claim in claims_ulcbm.claims() if claim.setting == "CUB"]
    return list(zip(first, claims_ulcbm.claims("rerun/"), strict=True))


def rerun() -> str:
    def cells(claim: Claim) -> list[str]:
        return [claim.ours, ": ".join(reversed(_verdict(claim.verdict)))]

    return grid(
        ["Claim on CUB", "Seed 0, bfloat16", "Verdict", "Seed 1, float32", "Verdict"],
        ([first.claim, *cells(first), *cells(second)] for first, second in both_runs()),
    )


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
