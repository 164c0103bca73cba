import json

import pandas as pd
import pytest
import torch

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.run import saved
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.records import Detections
from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.run.stages import STAGES


@pytest.fixture
def open_run(tmp_path):
    (tmp_path / "p.yaml").write_text("subset: {scenes: {train_per_class: 1, test_per_class: 1}}")

    def call(number, changes=None):
        stage = list(STAGES)[number - 1]
        profile, out = str(tmp_path / "p.yaml"), str(tmp_path / "out")
        return Run(stage, profile, "scenes", None, out, changes or {})

    return call


@pytest.fixture(autouse=True)
def ran(monkeypatch):
    """The notebooks that were run first, by a stand-in."""
    stages = []

    def execute(_, source, executed, parameters):
        stages.append(source.stem)
        Run(source.stem, **parameters).save(a=2)

    monkeypatch.setattr(Kernel, "execute", execute)
    return stages


def test_a_changed_setting_runs_the_first_notebook_that_reads_it_and_all_later_ones(open_run, ran):
    open_run(1).save(a=1)
    open_run(5)
    assert ran == ["02_grounding", "03_calibration", "04_augmentation"]
    for changes, again in [
        ({"training.nec": [5], "subset.cub.classes": 3}, []),
        ({"augmentation.max_images": 3}, ["04_augmentation"]),
        ({"alpha.div": 0.5}, ["03_calibration", "04_augmentation"]),
    ]:
        ran.clear()
        open_run(5, changes)
        assert ran == again


def test_an_edited_concept_file_runs_01_again(open_run, ran, tmp_path):
    names = open_run(1).dataset.class_names
    for colour in "red", "red", "blue":
        lists = {name: [f"{colour} disc", "star"] for name in names}
        (tmp_path / "lists.json").write_text(json.dumps(lists))
        open_run(2, {"concepts.file": str(tmp_path / "lists.json")})
    assert ran == ["01_concepts"] * 2


@pytest.mark.parametrize("kind", ["json", "safetensors"])
def test_an_emptied_result_is_made_again(open_run, kind):
    open_run(1).save(a=1)
    (open_run(1).folder / f"01_concepts.{kind}").write_bytes(b"")
    assert open_run(2).results.record("01_concepts")["values"] == {"a": 2}


def test_an_emptied_checkpoint_is_made_again(open_run):
    open_run(1).each("Accuracy", [0], lambda _: "old")
    (checkpoint,) = open_run(1).folder.glob("checkpoints/*")
    checkpoint.write_bytes(b"")
    assert open_run(1).each("Accuracy", [0], lambda _: "new") == ["new"]


def test_values_pass_on_unless_they_were_replaced_meanwhile(open_run):
    open_run(2).save(Detections(torch.eye(2), torch.ones(1)))
    run = open_run(3)
    assert torch.equal(run.load(Detections).boxes, torch.eye(2))
    open_run(2).save(Detections(torch.eye(3), torch.ones(1)))
    with pytest.raises(InputError, match="has run since"):
        run.load(Detections)


def test_a_changed_result_outdates_the_later_ones(open_run, ran):
    for number in (1, 2, 1):
        open_run(number).save(a=1)
    open_run(3)
    assert ran == []
    open_run(1).save(a=2)
    open_run(3)
    assert ran == ["02_grounding"]


def test_finished_items_are_kept_for_the_same_code(open_run, monkeypatch):
    done = []

    def squares(items):
        return open_run(1).each("Squares", items, lambda item: done.append(item) or item**2)

    assert (squares([1, 2]), squares([1, 2, 3]), done) == ([1, 4], [1, 4, 9], [1, 2, 3])
    monkeypatch.setattr(saved, "_library_hash", lambda: "edited")
    assert (squares([1]), done) == ([1], [1, 2, 3, 1])


def test_finished_items_are_not_kept_for_other_images(open_run, monkeypatch):
    assert open_run(1).each("Accuracy", [0], lambda _: "old") == ["old"]
    monkeypatch.setattr(Dataset, "fingerprint", lambda _: "other test images")
    assert open_run(1).each("Accuracy", [0], lambda _: "new") == ["new"]


@pytest.mark.parametrize(("least", "steps"), [(None, 400), (120, 120), (2, 3), (900, 400)])
def test_six_images_need_few_steps(open_run, least, steps):
    assert open_run(1, {"training.min_steps": least}).schedule(0).steps == steps


def test_a_table_that_has_lost_its_rows_leaves_no_figure(open_run, tmp_path):
    open_run(1).save(source="a file")
    run = open_run(2)
    row = {"method": "ulcbm", "training": "joint", "trial": 0, "concept_auc": 1, "accuracy": 1}
    run.save_table("concept_auc", pd.DataFrame([row]))
    assert len(list(tmp_path.rglob("figures/concept_auc.*"))) == 3
    run.save_table("concept_auc", pd.DataFrame(columns=list(row)))
    assert not list(tmp_path.rglob("figures/concept_auc.*"))
