"""What was stored in format 5 still opens. Never change the samples."""

from pathlib import Path

import pytest

from ulcbm_lib import Classifier
from ulcbm_lib.app.archive import Archive
from ulcbm_lib.app.found import FoundDecisions
from ulcbm_lib.data import scenes
from ulcbm_lib.method.probcbm.baselines import CBM
from ulcbm_lib.method.probcbm.readings import Predictions, encode
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.store.files import read_table


def test_the_stored_cbm_predicts_as_it_did_and_does_not_train(open_sample):
    open_sample("format_5/probcbm", 0)
    trainer = Run("06_uncertainty", "settings.yaml", "digits", None, ".", {}).trainer()
    model = trainer.train(CBM, 0, train_model, augment)
    assert not Path("cache", "trained").exists()
    right = Predictions.of(model, encode(model, trainer.test_pixels)).class_right(
        trainer.test_classes
    )
    stored = read_table(Path("figures/prediction_accuracy.csv")).set_index("method")
    assert right.mean() == pytest.approx(stored.loc["cbm", "class_accuracy"], abs=0.05)


def test_ulcbm_and_probcbm_predict_as_they_did(open_sample):
    open_sample("format_5/run", 0)
    stored = read_table(Path("scenes/predictions.csv"))
    found = Classifier("scenes").predict_proba([scenes.draw(name) for name in stored["image"]])
    assert list(found.max(axis=1)) == pytest.approx(list(stored["probability"]), abs=2e-3)
    of_probcbm = Classifier("digits").predict(scenes.draw("test/beach/0"))
    assert of_probcbm.probability == pytest.approx(0.856, abs=0.01)


def test_located_predicts_as_it_did_and_keeps_its_named_and_struck_concepts(open_sample):
    open_sample("format_5/own", 15)
    run = Path("run")
    stored = read_table(run / "own" / "predictions.csv")
    classifier = Classifier(run)
    found = classifier.predict_proba([f"photos/{name}" for name in stored["image"]])
    assert list(found.max(axis=1)) == pytest.approx(list(stored["probability"]), abs=1e-3)
    assert {"yellow circle", "sunny shapes"} < set(classifier.concepts)
    classes = classifier.class_names
    decided = FoundDecisions.read([run / "concepts.yaml"], classes, run, Archive.read(run))
    assert (decided.kept, decided.struck) == (["beach feature 1"], ["night feature 1"])
