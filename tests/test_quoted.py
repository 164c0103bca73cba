"""What the README and the manual quote agrees with the tables in figures/."""

import json

import pytest

from tools.quoted.claims import both_runs
from tools.quoted.lookup import ROOT
from tools.quoted.pages import PAGES, refreshed, untied

WITH_RESULTS = [
    p for p in PAGES if p.stem.startswith(("README", "results", "claims", "cost", "located"))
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


def test_a_second_run_on_cub_gives_the_same_verdicts():
    made = [
        json.loads((ROOT / "figures" / folder / "manifests" / "ulcbm_cub.json").read_bytes())
        for folder in ("", "rerun")
    ]
    assert [run["settings"]["seed"] for run in made] == [0, 1]
    assert [run["machine"]["precision"] for run in made] == ["bfloat16", "float32"]
    for first, second in both_runs():
        assert first.verdict.outcome is second.verdict.outcome, first.claim
