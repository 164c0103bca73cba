"""ULCBM and ProbCBM on a user's folder, and what they answer once they are stored."""

import json
import shutil

import pandas as pd
import pytest
import torch

from ulcbm_lib import Classifier, InputError, fit
from ulcbm_lib.app.explorer import Explorer
from ulcbm_lib.commands.cli import main
from ulcbm_lib.data import scenes
from ulcbm_lib.store.files import read_table, read_tensors, write_tensors

CLASSES = ["beach", "night"]
SHAPES = ["yellow circle", "blue square", "black square", "blue cross"]
SETTINGS = {
    "ulcbm": {
        "concepts": {name: scenes.CLASSES[name][:4] for name in CLASSES},
        "encoder": {"backend": "open_clip", "model": "timm/resnet50_clip.openai"},
        "subset": {"own": {"detector_size": 224}},
        "trials": 1,
        "training": {"steps": 60, "nec": [2]},
    },
    "probcbm": {
        "labels": "labels.csv",
        "probcbm": {
            "own": {
                "weights": "timm/resnet18.a1_in1k",
                "trained": "last_block",
                "views": 1,
                "epochs": 3,
                "batch_size": 8,
                "samples": 5,
            }
        },
    },
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    rows = []
    for part, count in ("train", 13), ("test", 3):
        for name in CLASSES:
            (folder / "photos" / part / name).mkdir(parents=True)
            for number in range(count):
                picture = f"{part}/{name}/{number}"
                scenes.draw(picture).save(folder / "photos" / f"{picture}.png")
                drawn = scenes.contents(picture)
                rows.append({"image": f"{picture}.png"} | {one: one in drawn for one in SHAPES})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module", params=SETTINGS)
def classifier(request, home):
    method = request.param
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ULCBM_CACHE", str(home / "cache"))
        return fit("photos", out=method, papers=method, precision="float32", **SETTINGS[method])


def run_of(classifier):
    return classifier.path.parents[1]


def test_the_stored_model_is_the_one_that_its_notebook_tested(classifier):
    assert classifier.model.about["method"] == run_of(classifier).name
    tested = read_table(classifier.path.with_name("predictions.csv"))
    found = classifier.predict_proba([f"photos/{name}" for name in tested["image"]])
    assert list(found.max(axis=1)) == pytest.approx(list(tested["probability"]), abs=1e-3)
    name, column = {
        "ulcbm": ("accuracy", "accuracy"),
        "probcbm": ("prediction_accuracy", "class_accuracy"),
    }[run_of(classifier).name]
    table = read_table(run_of(classifier) / "figures" / f"{name}.csv")
    right = (tested["class"] == tested["predicted"]).mean()
    assert table[column][0] == pytest.approx(right, abs=1e-4)


def test_corrections_decide_the_class_and_leave_no_uncertainty(classifier):
    photo = classifier.embed("photos/test/beach/0.png")
    before = classifier.explain(photo)
    assert before.uncertainty > 0
    most = max(concept.uncertainty for concept in before.concepts)
    assert {c.name: c.uncertainty for c in before.concepts}[before.correct_first] == most
    after = classifier.explain(photo, {before.correct_first: True})
    assert after.correct_first not in (None, before.correct_first)
    for name in CLASSES:
        told = {concept: concept in scenes.CLASSES[name] for concept in classifier.concepts}
        corrected = classifier.explain(photo, told)
        assert (corrected.class_name, corrected.correct_first) == (name, None)
        assert {concept.name: concept.probability for concept in corrected.concepts} == told


def test_predict_and_evaluate_serve_it(classifier, capsys):
    run = str(run_of(classifier))
    assert main(["predict", run, "photos/test/night/0.png", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["correct_first"] in classifier.concepts
    assert main(["evaluate", run, "photos", "--labels", "labels.csv", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["images"], scores["coverage"]) == (6, None)  # which calibrated its sets
    assert 0 <= scores["concept_auc"] <= 1


def test_the_explorer_does_not_claim_to_save_what_no_run_would_read(classifier):
    explorer = Explorer(classifier, "photos")
    explorer.answer(classifier.concepts[0], True)
    assert "not saved" in explorer.message.value
    assert not (run_of(classifier) / "labels.csv").exists()


def test_a_model_that_answers_otherwise_than_it_did_is_refused(classifier, tmp_path):
    path = shutil.copy(classifier.path, tmp_path / "model.safetensors")
    tensors = read_tensors(path)
    write_tensors(path, tensors | {"self_check": torch.flip(tensors["self_check"], [0])})
    with pytest.raises(InputError, match="have changed since this model was trained"):
        Classifier(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set=papers=probcbm"], "ProbCBM learns its concepts from people's labels"),
        (["--set=papers=probcbm", "--labels=labels.csv", "--concepts=a.json"], "Leave out --con"),
        (["--set=papers=ulcbm,probcbm"], "trains one model"),
        (["--set=papers=meaning"], "trains one model"),
    ],
)
def test_a_run_that_cannot_be_what_was_asked_stops(home, capsys, arguments, message):
    assert main(["run", "--images=photos", "--out=never", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not (home / "never").exists()
