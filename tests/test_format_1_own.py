"""A released run on a user's images keeps its split, its answers and its model."""

import shutil
from pathlib import Path

import pytest

from ulcbm_lib import Classifier
from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data import scenes
from ulcbm_lib.data.own.concept_file import read_pools
from ulcbm_lib.method.prompts import prompt
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import read_table


def draw(numbers):
    for name in "beach", "night":
        Path("photos", name).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            scenes.draw(f"train/{name}/{number}").save(f"photos/{name}/{number}.png")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1") / "own", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    draw(range(20))
    return read_table(Path("run/own/predictions.csv"))


def reopen(stage="01_concepts", **changes):
    return Run(stage, "run/settings.yaml", "own", None, "run", changes)


def test_the_split_stays_when_photos_are_added(stored):
    before = reopen("03_calibration").dataset  # which checks the earlier notebooks' fingerprints
    assert [picture.name for picture in before.test.pictures] == list(stored["image"])
    draw(range(20, 30))
    after = reopen().dataset
    assert before.splits.items() <= after.splits.items()


def test_the_sheet_is_read_but_for_a_replaced_photo():
    sheet = Path("run/to_check.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b",\r\n", b",no\r\n"))

    def checked():
        settings = load_settings("run/settings.yaml", {"checked": str(sheet), "papers": "located"})
        dataset = reopen().dataset
        return {
            dataset.train.pictures[i].name
            for i in Annotations(dataset, settings, ReviewFiles(Path("run"))).checked_images
        }

    before = checked()
    assert len(before) == 25
    scenes.draw("train/garden/0").save(Path("photos", min(before)))
    assert checked() == before - {min(before)}


def test_the_concept_file_and_the_answers_open_with_no_server():
    run = reopen()
    pools = read_pools(Path("run/concepts.yaml"), run.dataset.class_names)
    answers = run.language_model.ask({name: [prompt("features", name)] for name in pools})
    assert all(set(pools[name]) <= set(answers[name]) for name in pools)
    assert "llm" not in vars(run.language_model)
    assert not ReviewFiles(run.out).edited("concepts.yaml")


def test_the_model_predicts_as_it_did(stored):
    classifier = Classifier("run")
    found = [classifier.predict(f"photos/{name}").probability for name in stored["image"]]
    assert found == pytest.approx(list(stored["probability"]), abs=2e-4)
