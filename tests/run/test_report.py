"""The report of the notebooks, from the committed tables."""

import re
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.files import read_table
from ulcbm_lib.run import report
from ulcbm_lib.run.profile import load_settings

FIGURES = Path(__file__).parents[2] / "figures"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out, none = tmp_path_factory.mktemp("report"), Split([], [])
    shutil.copytree(FIGURES, out / "figures", ignore=shutil.ignore_patterns("speed*", "scaling*"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_classes", lambda *_: {})
        report.write_report(load_settings("cpu"), [Dataset("cub", [], none, none)], out)
    return out / "report.html"


def test_it_opens_with_what_ran_and_five_figures_with_their_numbers(page):
    soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
    assert [title.text for title in soup("h2")][:2] == ["What ran", "What it found"]
    shown = [image for image in soup("img") if not image.find_parent("details")]
    assert len(shown) == 5
    assert all(re.search(r"On CUB, .*\d\.\d{3}", i.find_previous("p").text, re.S) for i in shown)
    ours = read_table(FIGURES / "accuracy.csv").query("dataset == 'cub' and method == 'ulcbm'")
    assert f"ULCBM {ours['accuracy'].mean():.3f}" in shown[2].find_previous("p").text
    assert len(soup("img")) == len(list(page.parent.glob("figures/*.png")))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_on_a_phone_no_cell_breaks_a_word(page):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        tab.goto(page.as_uri())
        heights = tab.eval_on_selector_all("tr", "rows => rows.map(row => row.offsetHeight)")
        assert max(heights) < 90  # three lines
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390
