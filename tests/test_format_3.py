"""A stored run of `located` still opens. Never change the sample."""

from pathlib import Path

import pandas as pd
import pytest

from ulcbm_lib import Classifier
from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data import scenes
from ulcbm_lib.method.probcbm.baselines import CBM
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings


@pytest.fixture(autouse=True)
def stored(open_sample):
    open_sample("format_3", 15)


def test_the_settings_the_sheet_and_the_corrections_open():
    settings, out = load_settings("run/settings.yaml"), Path("run")
    dataset = resources.load_dataset("own", resources.source_of("own", settings, None, out))
    said = Annotations(dataset, settings, ReviewFiles(out))
    assert (settings.papers, list(said.corrections.values())) == (["located"], [True])
    assert len(said.checked_images) == len(dataset.train)


def test_the_model_predicts_as_it_did():
    stored, classifier = pd.read_csv("run/own/predictions.csv"), Classifier("run")
    found = [classifier.predict(f"photos/{name}") for name in stored["image"]]
    assert [one.probability for one in found] == pytest.approx(
        list(stored["probability"]), abs=1e-3
    )
    assert [one.unfamiliar for one in found] == list(stored["unfamiliar"])
    for name, one in zip(stored["image"], found, strict=True):
        assert {c.name for c in one.reasons} & scenes.contents(f"train/{name[:-4]}").keys()


def test_notebook_07_takes_a_stored_model_and_trains_none():
    Path("probcbm/digits/06_uncertainty.json").write_text('{"format": 3}')  # the sample lacks it
    run = Run("06_uncertainty", "probcbm/settings.yaml", "digits", None, "probcbm", {})
    run.stage = "07_intervention"
    run.trainer().train(CBM, 0, train_model, augment)
    assert not Path("cache", "trained").exists()
