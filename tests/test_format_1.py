"""What the first release stored still opens. Never change format_1: migrate it instead."""

import shutil
from pathlib import Path

import pytest
import torch

from ulcbm_lib import Classifier
from ulcbm_lib.method.probcbm.readings import Reading, encode
from ulcbm_lib.run import figures
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.publish import publish
from ulcbm_lib.run.workbench import Workbench


@pytest.fixture
def out(tmp_path):
    """A copy of the run, beside its cache in the place of the test's own."""
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    return tmp_path / "run"


def reopen(out, stage, dataset):
    return Run(stage, str(out / "settings.yaml"), dataset, None, str(out), {})


def test_the_classifier_predicts_as_it_did(out):
    stored = figures.read_table(out / "scenes" / "predictions.csv")
    classifier, pictures = (
        Classifier(out),
        reopen(out, "05_training", "scenes").dataset.test.pictures,
    )
    found = [classifier.predict(picture.open()) for picture in pictures]
    assert [one.class_name for one in found] == list(stored["predicted"])
    assert [one.probability for one in found] == pytest.approx(
        list(stored["probability"]), abs=2e-4
    )


def test_a_later_notebook_opens_the_results_and_the_cache_holds_them(out):
    run = reopen(out, "appendix/audit", "scenes")  # which checks notebooks 01 to 05
    pooled, grounded, train = run.load("01_concepts"), run.load("02_grounding"), run.dataset.train
    pools = [pooled.pools[label] for label in train.classes]
    assert torch.equal(run.detector.ground(train.pictures, pools), grounded.boxes)
    assert torch.equal(run.encoder.images(train.pictures), grounded.embeddings)
    assert torch.equal(run.encoder.texts(pooled.concepts), pooled.texts)
    assert "model" not in vars(run.encoder) | vars(run.detector)


@pytest.mark.parametrize(
    "method", ["probcbm", "probcbm-deterministic", "cbm", "cbm-mc-dropout", "cem"]
)
def test_a_stored_model_of_probcbm_needs_no_training(out, method):
    bench = Workbench(reopen(out, "07_intervention", "digits"))
    model = bench.model(method, 0)
    assert not (out.parent / "cache" / "trained").exists()
    right = Reading.of(model, encode(model, bench.test_pixels)).concepts_right(bench.test_labels)
    stored = figures.read_table(out / "figures" / "prediction_accuracy.csv").set_index("method")
    assert float(right.mean()) == pytest.approx(stored.loc[method, "concept_accuracy"], abs=0.01)


def test_every_table_can_be_published_and_drawn(out, tmp_path):
    publish(out, tmp_path / "published")
    drawn = {path.stem for path in (tmp_path / "published").glob("*.png")}
    assert drawn == {path.stem for path in (out / "figures").glob("*.csv")}
