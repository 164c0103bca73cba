"""What format 2 added to a run on a user's images still opens. Never change the sample."""

import json
from pathlib import Path

import pandas as pd
import pytest

from ulcbm_lib import Classifier
from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.method.prompts import prompt
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.settings.profile import load_settings


@pytest.fixture(autouse=True)
def stored(open_sample):
    open_sample("format_2", 20)


def test_the_split_the_sheet_and_the_answers_open():
    sheet = Path("run/to_check.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b",,", b",no,"))
    run = Run("01_concepts", "run/settings.yaml", "own", None, "run", {})
    settings = load_settings("run/settings.yaml", {"checked": str(sheet), "papers": "located"})
    assert run.dataset.splits == json.loads(Path("run/own/split.json").read_bytes())["sides"]
    assert len(Annotations(run.dataset, settings, ReviewFiles(run.out)).checked_images) == 25
    answers = run.language_model.ask({"beach": [prompt("features", "beach")]})
    assert "yellow circle" in answers["beach"]


def test_the_model_predicts_as_it_did():
    stored, classifier = pd.read_csv("run/own/predictions.csv"), Classifier("run")
    found = [classifier.predict(f"photos/{name}").probability for name in stored["image"]]
    assert found == pytest.approx(list(stored["probability"]), abs=2e-4)
