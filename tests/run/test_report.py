"""The report of the notebooks, from the committed tables."""

import re
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.run import report
from ulcbm_lib.run.figures import PHONE_DPI
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import read_table

FIGURES = Path(__file__).parents[2] / "figures"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out, none = tmp_path_factory.mktemp("report"), Split([], [])
    shutil.copytree(FIGURES, out / "figures", ignore=shutil.ignore_patterns("speed*", "scaling*"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_classes", lambda *_: {})
        report.write_report(load_settings("cpu"), [Dataset("cub", [], none, none)], out)
    return out / "report.html"


def test_it_says_what_the_methods_are_and_gives_each_figure_its_finding_and_verdict(page):
    soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
    ours = read_table(FIGURES / "accuracy.csv").query("dataset == 'cub' and method == 'ulcbm'")
    summary = soup.find(id="summary").text
    assert "Li and Huai" in summary and "Kim et al." in summary
    assert len(soup("section")) == 5
    for section in soup("section"):
        assert re.search(r"This run, on CUB\..*\d", section.text) and section.find("img")
        assert section.find(class_="verdict").i.text
    assert f"ULCBM's accuracy is {ours['accuracy'].mean():.1%}" in soup("section")[1].text
    pictures = [image["src"] for image in soup("img")]
    assert len(pictures) == len(set(pictures))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_phone_shows_the_summary_at_once_and_figures_whose_text_can_be_read(page):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        tab.goto(page.as_uri())
        assert tab.eval_on_selector("#summary", "s => s.getBoundingClientRect().bottom") < 800
        pixels_a_point = tab.eval_on_selector_all(
            "section img", f"all => all.map(i => i.width / i.naturalWidth * {PHONE_DPI} / 72)"
        )
        assert min(pixels_a_point) > 1.1  # so text of 10 points is 11 pixels high
        tab.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
        heights = tab.eval_on_selector_all("tr", "rows => rows.map(row => row.offsetHeight)")
        assert max(heights) < 90  # three lines
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390
