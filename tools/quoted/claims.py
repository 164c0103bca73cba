"""The table of both papers' claims."""

from tools.quoted import claims_probcbm, claims_ulcbm
from tools.quoted.lookup import ROOT, grid

VERDICTS = {True: "Replicates", False: "**Does not replicate in this setting**"}


def _link(notebook: str) -> str:
    (path,) = (ROOT / "notebooks").glob(f"{notebook}*.ipynb")
    return f"[{notebook.removeprefix('appendix/')}](../{path.relative_to(ROOT).as_posix()})"


def claims() -> str:
    papers = {"ULCBM": claims_ulcbm.claims(), "ProbCBM": claims_probcbm.claims()}
    return grid(
        ["Where", "Claim", "The paper", "Ours", "Setting", "Notebook", "Verdict"],
        (
            [
                f"{paper}, {claim.where}",
                *claim[1:5],
                _link(claim.notebook),
                f"Not run: {claim.holds}"
                if isinstance(claim.holds, str)
                else VERDICTS[claim.holds],
            ]
            for paper, own in papers.items()
            for claim in own
        ),
    )
