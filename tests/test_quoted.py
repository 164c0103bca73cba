"""What the README and the manual quote agrees with the tables in figures/."""

import re

import pandas as pd
import pytest

from tools.quoted import claims, headlines
from tools.quoted.lookup import rows_of
from tools.quoted.pages import PAGES, refreshed, untied
from ulcbm_lib.run.report import VERDICTS

WITH_RESULTS = [
    p
    for p in PAGES
    if p.stem.startswith(("README", "results", "claims", "protocol", "cost", "located", "meaning"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_quoted_numbers_match_their_tables(page):
    text = page.read_text(encoding="utf-8")
    assert text == refreshed(text), "Run ./run_all.sh docs"


@pytest.mark.parametrize("page", WITH_RESULTS, ids=lambda page: page.name)
def test_every_decimal_names_its_source(page):
    assert untied(page.read_text(encoding="utf-8")) == []


def test_a_wrong_number_is_put_right_and_a_bare_one_is_found():
    source = "<!-- validity.alpha loss=div -->"
    assert refreshed(f"at 0.99{source}.") == f"at 0.20{source}."
    assert "| LaBo |" in refreshed("<!-- table: accuracy -->\n| old |\n<!-- end -->")
    assert untied(f"0.20{source}, 0.75<!-- given -->, `0.33`, 3.11.4 and 0.936.") == ["0.936"]


@pytest.mark.parametrize("name", headlines.HEADLINES)
def test_each_table_of_the_readme_is_also_csv_and_latex_with_intervals(name):
    for ending in "csv", "tex":
        path = headlines.FOLDER / f"{name}.{ending}"
        assert path.read_text(encoding="utf-8") == headlines.files()[path], "Run ./run_all.sh docs"
    cells = pd.read_csv(headlines.FOLDER / f"{name}.csv").dropna(subset="mean")
    assert ((cells["low"] <= cells["mean"]) & (cells["mean"] <= cells["high"])).all()
    latex = path.read_text(encoding="utf-8")
    assert latex.isascii() and latex.count(r"$\pm$") == len(cells)
    assert latex.count("%") == latex.count(r"\%")


def test_the_verdicts_in_a_report_are_those_of_the_tables():
    assert VERDICTS.read_text(encoding="utf-8") == claims.for_reports(), "Run ./run_all.sh docs"


def test_the_readme_has_no_other_table_of_results():
    names = re.findall(r"<!-- table: (\w+)", PAGES[0].read_text(encoding="utf-8"))
    assert names == list(headlines.TABLES)


def test_both_papers_tables_are_of_all_of_cub():
    for name in "accuracy", "validity", "prediction_accuracy", "intervention":
        (subset,) = set(rows_of(name, dataset="cub")["subset"])
        assert subset.startswith("200 classes, 5,994 training and 5,794 test images")
