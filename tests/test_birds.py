"""The stored numbers of real birds: that they are the models', and how a run uses them."""

import os
from pathlib import Path

import pytest
import torch

from tools.birds import sample
from ulcbm_lib.data import birds
from ulcbm_lib.data.images import Split
from ulcbm_lib.data.names import class_title, concept_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.run import inputs
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.records import Candidates, Detections
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import read_tensors

EXACT = load_settings("cpu", {"precision": "float32", "device": "cpu", "subset.cub.classes": 50})


@pytest.fixture
def open_run(tmp_path):
    return lambda changes: Run(
        "03_calibration", "demo", "birds", None, str(tmp_path / "o"), changes
    )


def test_the_file_is_small_and_holds_no_phrase():
    assert birds.FILE.stat().st_size <= 20_000_000
    texts = {"class_names", "train", "test", "settings", "captions"}
    assert set(birds.about(birds.FILE)) == texts | {"members", "labo_members"}


def test_todays_models_give_the_stored_sample():
    stored = read_tensors(birds.FILE)
    for name, found in sample(EXACT).items():
        torch.testing.assert_close(found, stored[name], atol=1e-4, rtol=0)


def test_the_stored_images_match_the_names_of_their_classes_in_clip(open_run):
    run = open_run({})
    texts = run.encoder.texts([f"a photo of a {class_title(n)}" for n in run.dataset.class_names])
    for split in run.dataset.train, run.dataset.test:
        right = (run.embed(split) @ texts.T).argmax(dim=1) == torch.tensor(split.classes)
        assert right.double().mean() > 0.5  # a guess gets 0.02


@pytest.mark.skipif("ULCBM_DATA" not in os.environ, reason="needs CUB's photographs")
def test_the_models_give_the_stored_numbers_for_real_photographs(open_run):
    source = resources.source_of("cub", EXACT, Path(os.environ["ULCBM_DATA"]))
    photos, run = resources.load_dataset("cub", source), open_run({})
    pooled, grounded = run.load(Candidates), run.load(Detections)
    answers = inputs.given_answers(photos, EXACT, source)[1]
    encoder, detector = resources.encoder(EXACT), resources.detector(EXACT)
    for row in 0, 700, 1499:
        picture, label = photos.train.pictures[row], photos.train.classes[row]
        assert encoder.images([picture])[0] @ grounded.embeddings[row] > 0.9999
        phrases = [concept_text(p) for p in answers[photos.class_names[label]] if concept_text(p)]
        nearest = (pooled.texts[pooled.members[label]] @ encoder.texts(phrases).T).argmax(dim=1)
        found = detector.ground([picture], [[phrases[k] for k in nearest]], best_boxes)[0]
        torch.testing.assert_close(found, grounded.boxes[row, : len(found)], atol=1e-4, rtol=0)


def test_each_images_best_proposal_is_its_best_box(open_run):
    run = open_run({"subset.birds": {"classes": 30, "train_per_class": 5}})
    best = run.load(Detections).boxes[:, :, 0, 4]
    scores = run.ground([], None)[0].amax(dim=2).float()
    torch.testing.assert_close(scores[scores >= 0], best[scores >= 0], atol=1e-4, rtol=2e-3)
    assert (scores >= 0).sum() > 0.95 * (best >= 0).sum()


def test_a_subset_keeps_each_images_own_numbers(open_run):
    whole, part = open_run({}), open_run({"subset.birds": {"classes": 3, "train_per_class": 2}})
    rows, grounded = [0, 1, 30, 31, 60, 61], part.load(Detections)
    assert len(part.load(Candidates).members) == 3
    assert torch.equal(grounded.embeddings, whole.load(Detections).embeddings[rows])
    width = grounded.boxes.shape[1]
    assert torch.equal(grounded.boxes, whole.load(Detections).boxes[rows, :width])
    assert whole.embed(Split([], [])).shape == (0, 1024)


@pytest.mark.parametrize(
    "change",
    [
        {"concepts.source": "local"},
        {"concepts.file": "mine.yaml"},
        {"encoder.backend": "siglip"},
    ],
)
def test_stored_numbers_never_answer_for_other_models(open_run, change):
    assert stages_for("birds", load_settings("demo")) == ["03_calibration", "05_training"]
    assert stages_for("birds", load_settings("demo", change)) == []
    assert len(stages_for("scenes", load_settings("demo", change))) == 5
    with pytest.raises(InputError, match="birds holds stored numbers"):
        open_run(change)
