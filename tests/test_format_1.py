"""What the first release stored still opens. Never change format_1: migrate it instead."""

import shutil
from pathlib import Path

import pytest
import torch

from ulcbm_lib import Classifier
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.method.probcbm.baselines import MODELS
from ulcbm_lib.method.probcbm.readings import Predictions, encode
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.publish import publish
from ulcbm_lib.run.records import Candidates, Detections
from ulcbm_lib.store.files import read_table


@pytest.fixture
def out(tmp_path):
    """A copy of the run, beside its cache in the place of the test's own."""
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    return tmp_path / "run"


def reopen(out, stage, dataset):
    return Run(stage, str(out / "settings.yaml"), dataset, None, str(out), {})


def test_the_classifier_predicts_as_it_did(out):
    stored = read_table(out / "scenes" / "predictions.csv")
    classifier, pictures = (
        Classifier(out),
        reopen(out, "01_concepts", "scenes").dataset.test.pictures,
    )
    found = [classifier.predict(picture.open()) for picture in pictures]
    assert [one.class_name for one in found] == list(stored["predicted"])
    assert [one.probability for one in found] == pytest.approx(
        list(stored["probability"]), abs=2e-4
    )


def test_a_later_notebook_opens_the_results_and_the_cache_holds_them(out):
    run = reopen(out, "03_calibration", "scenes")  # test_edits goes on from there
    pooled, grounded, train = run.load(Candidates), run.load(Detections), run.dataset.train
    pools = [pooled.pools[label] for label in train.classes]
    assert torch.equal(run.detector.ground(train.pictures, pools, best_boxes), grounded.boxes)
    assert torch.equal(run.encoder.images(train.pictures), grounded.embeddings)
    assert torch.equal(run.encoder.texts(pooled.concepts), pooled.texts)
    assert "network" not in vars(run.encoder.model) | vars(run.detector.model)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("number", [1, 2])  # format 2 stored these models in the same way
def test_a_stored_model_of_probcbm_needs_no_training(out, kind, number):
    record = out / "digits" / "06_uncertainty.json"
    record.write_text(record.read_text().replace('"format": 1', f'"format": {number}'))
    trainer = reopen(out, "07_intervention", "digits").trainer()
    model = trainer.train(kind, 0, train_model, augment)
    assert not (out.parent / "cache" / "trained").exists()
    right = Predictions.of(model, encode(model, trainer.test_pixels)).concepts_right(
        trainer.test_labels
    )
    stored = read_table(out / "figures" / "prediction_accuracy.csv").set_index("method")
    assert float(right.mean()) == pytest.approx(stored.loc[kind.name, "concept_accuracy"], abs=0.01)


def test_every_table_can_be_published_and_drawn(out, tmp_path):
    publish(out, tmp_path / "published")
    drawn = {p.stem.removesuffix("_additions") for p in (tmp_path / "published").glob("*.png")}
    assert drawn == {path.stem for path in (out / "figures").glob("*.csv")}
