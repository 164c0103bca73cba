"""The README's tables. Each is also written as CSV and as LaTeX, with its 95% intervals."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tools.quoted.lookup import ROOT, NoRowsError, grid, rows_of, title_of, values
from tools.quoted.probcbm import PATCH
from tools.quoted.verdicts import interval
from ulcbm_lib.plots.published import PUBLISHED
from ulcbm_lib.plots.style import METHODS

FOLDER = ROOT / "figures" / "readme"


class Cell(NamedTuple):
    row: str
    column: str
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    published: float = math.nan


def _over_trials(source: str, **where: object) -> tuple[float, float, float]:
    """The mean, and the ends of Student's interval."""
    try:
        found = values(source, **where)
    except NoRowsError:
        return math.nan, math.nan, math.nan
    low, high = interval(found) or (math.nan, math.nan)
    return found.mean(), low, high


def _accuracy(dataset: str, method: str, sparse: bool) -> tuple[float, float, float]:
    """Notebook 05's interval also covers the test images. Runs before the protocol have none."""
    nec = 5 if sparse else math.nan
    name = "bench/label_free" if method == "label-free-cbm" else "intervals"
    rows = rows_of(name, dataset=dataset, method=method, measure="accuracy", nec=nec)
    if len(rows):
        return rows["mean"].item(), rows["low"].item(), rows["high"].item()
    if sparse:
        return _over_trials("cca_vs_nec.accuracy", dataset=dataset, method=method, nec=5)
    return _over_trials("accuracy.accuracy", dataset=dataset, method=method)


def ulcbm() -> Iterator[Cell]:
    compared = "ulcbm", "vlg-cbm", "labo", "no-detector"
    rows = [(method, False) for method in (*compared, "linear-probe")]
    rows += [(method, True) for method in (*compared, "label-free-cbm", "random-concepts")]
    for method, sparse in rows:
        ending = " at NEC 5" if sparse else ""
        for dataset, name in ("cub", "CUB"), ("cifar100", "CIFAR-100"), ("cifar10", "CIFAR-10"):
            theirs = PUBLISHED.get((name, f"accuracy{ending}"), {}).get(method, math.nan)
            ours = _accuracy(dataset, method, sparse)
            yield Cell(METHODS[method].title + ending, title_of(dataset), *ours, theirs)


def probcbm() -> Iterator[Cell]:
    corrected = "intervention.accuracy"
    rises = "occlusion_uncertainty.share_increased"
    rows: dict[str, tuple[str, dict[str, object]]] = {
        "Concept accuracy": ("prediction_accuracy.concept_accuracy", {}),
        "Class accuracy": ("prediction_accuracy.class_accuracy", {}),
        "With 7 of 28 groups corrected at random": (corrected, {"groups": 7, "order": "random"}),
        "With the 7 most uncertain corrected": (corrected, {"groups": 7, "order": "uncertainty"}),
        "A patch raises concept uncertainty": (rises, {"size": PATCH, "level": "concept"}),
        "A patch raises class uncertainty": (rises, {"size": PATCH, "level": "class"}),
    }
    for title, (source, where) in rows.items():
        theirs = PUBLISHED.get(("CUB", source.partition(".")[2]), {}) if not where else {}
        for method in "probcbm", "cbm", "cem":
            ours = _over_trials(source, dataset="cub", method=method, **where)
            yield Cell(title, METHODS[method].title, *ours, theirs.get(method, math.nan))


class Headline(NamedTuple):
    cells: Callable[[], Iterator[Cell]]
    corner: str

    def markdown(self) -> str:
        shown = self._shown()
        return grid(list(shown.columns), shown.to_numpy().tolist())

    def latex(self) -> str:
        shown = self._shown()
        columns = "l" + "r" * (shown.shape[1] - 1)
        text = shown.to_latex(index=False, escape=True, column_format=columns)
        return text.replace("±", r"$\pm$").replace("†", r"$^\dagger$")

    def csv(self) -> str:
        return pd.DataFrame(self.cells()).to_csv(index=False, float_format="%.4f")

    def _shown(self) -> pd.DataFrame:
        """In percent. A column that has published values is followed by those."""
        cells = pd.DataFrame(self.cells())
        columns = [pd.Series(cells["row"].unique(), name=self.corner)]
        for name, rows in cells.groupby("column", sort=False):
            columns.append(pd.Series(map(self._ours, rows.to_dict("records")), name=str(name)))
            if rows["published"].notna().any():
                columns.append(pd.Series(map(_theirs, rows["published"]), name="Published"))
        return pd.concat(columns, axis=1)

    def _ours(self, cell: Mapping[Hashable, float]) -> str:
        if math.isnan(cell["mean"]):
            return ""
        mean = 100 * cell["mean"]
        reach = 50 * (cell["high"] - cell["low"])
        if math.isnan(reach):
            return f"{mean:.1f}"
        return f"{mean:.1f} ± {reach:.1f}"


def _theirs(share: float) -> str:
    return "" if math.isnan(share) else str(round(100 * share, 2))


HEADLINES = {
    "ulcbm": Headline(ulcbm, "Accuracy, %"),
    "probcbm": Headline(probcbm, "CUB, %"),
}
TABLES = {f"{name}_headline": headline.markdown for name, headline in HEADLINES.items()}


def files() -> dict[Path, str]:
    texts = {}
    for name, headline in HEADLINES.items():
        texts[FOLDER / f"{name}.csv"] = headline.csv()
        texts[FOLDER / f"{name}.tex"] = headline.latex()
    return texts
