"""A stored run of the notebooks still opens. Never change the sample."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from torch.nn.functional import linear

from ulcbm_lib import Classifier, InputError, fit
from ulcbm_lib.app.archive import Archive
from ulcbm_lib.app.found import FoundDecisions
from ulcbm_lib.data import scenes
from ulcbm_lib.method.probcbm.baselines import CBM
from ulcbm_lib.method.probcbm.readings import Predictions, encode
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.records import Calibrated, Pasted
from ulcbm_lib.run.results import Results
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import read_table, read_tensors, write_tensors


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_4") / "run", tmp_path / "run")


def test_the_settings_and_the_results_open(out):
    settings, stages = load_settings(out / "settings.yaml"), Results(out / "scenes")
    calibrated, pasted = stages.load(Calibrated), stages.load(Pasted)
    assert len(calibrated.thresholds) == settings.trials
    assert len(calibrated.vlg_thresholds) == settings.trained_trials("scenes")
    assert len(pasted.target) == len(pasted.labels) == len(pasted.embeddings) > 0


def test_the_model_predicts_as_it_did(out):
    stored, classifier = read_table(out / "scenes" / "predictions.csv"), Classifier(out)
    found = [classifier.predict(scenes.draw(name)).probability for name in stored["image"]]
    assert found == pytest.approx(list(stored["probability"]), abs=1e-3)


def test_a_model_with_a_self_check_opens_unless_edited_cells_trained_it(out):
    """self_check.json is what commit 130b7ad stores beside this model's weights."""
    check = json.loads((Path(__file__).with_name("format_4") / "self_check.json").read_bytes())
    path = out / "scenes" / "model.safetensors"
    tensors = read_tensors(path)
    write_tensors(path, tensors | {"self_check": torch.tensor(check)})
    assert Classifier(out).predict(scenes.draw("test/beach/0")).reasons
    write_tensors(path, tensors | {"self_check": 0.9 * torch.tensor(check)})
    with pytest.raises(InputError, match="trained by edited cells"):
        Classifier(out)


def test_a_located_model_predicts_as_it_did_and_keeps_its_named_and_struck_concepts(open_sample):
    open_sample("format_4/own", 15)
    stored, classifier = read_table(Path("run/own/predictions.csv")), Classifier("run")
    found = classifier.predict_proba([f"photos/{name}" for name in stored["image"]])
    assert list(found.max(axis=1)) == pytest.approx(list(stored["probability"]), abs=1e-3)
    run = Path("run")
    decided = FoundDecisions.read(
        [run / "concepts.yaml"], ["beach", "night"], run, Archive.read(run)
    )
    assert (decided.kept, decided.struck) == (["beach feature 1"], ["night feature 1"])
    assert classifier.found["sunny shapes"] == "beach feature 1"

    again = fit("photos", out="run", precision="float32", **{"subset.own.detector_size": 224})
    assert again.found["sunny shapes"] == "beach feature 1"
    assert list(again.model.about["struck"]) == ["night feature 1"]
    assert {"blue square", "black square"} < set(read_table(run / "own/concepts.csv")["concept"])
    photos = [f"photos/{name}" for name in stored["image"]]
    before, after = (model.transform(photos)["sunny shapes"] for model in (classifier, again))
    assert list(after) == pytest.approx(list(before), abs=1e-4)
    assert "answers on its concepts" in (run / "report.html").read_text(encoding="utf-8")


def test_notebook_07_takes_the_stored_cbm_and_trains_nothing(open_sample):
    open_sample("format_4/probcbm", 0)
    run = Run("07_intervention", "settings.yaml", "digits", None, ".", {})
    trainer = run.trainer()
    model = trainer.train(CBM, 0, train_model, augment)
    assert not Path("cache", "trained").exists()
    found = Predictions.of(model, encode(model, trainer.test_pixels))
    stored = read_table(Path("figures/prediction_accuracy.csv")).set_index("method")
    right = found.class_right(trainer.test_classes).mean()
    assert right == pytest.approx(stored.loc["cbm", "class_accuracy"], abs=0.05)
    code = encode(model, trainer.test_pixels)[:, 0]
    plain = linear(code.sigmoid(), model.classifier.weight, model.classifier.bias).softmax(dim=1)
    assert found.classes.allclose(plain, atol=1e-5)
