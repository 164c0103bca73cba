import pandas as pd
import pytest
import torch

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.run.stages import STAGES
from ulcbm_lib.study.records import Detections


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


def test_a_missing_notebook_is_run_with_only_the_changes_that_it_reads(open_run, ran):
    open_run(1).save(a=1)
    run = open_run(4, {"alpha.div": 0.5, "augmentation.max_images": 3})
    assert ran == ["02_grounding", "03_calibration"]
    assert [run.stages.record(stage)["changes"] for stage in ran] == [{}, {"alpha.div": 0.5}]


@pytest.mark.parametrize("kind", ["json", "safetensors"])
def test_an_emptied_result_is_made_again(open_run, kind):
    open_run(1).save(a=1)
    (open_run(1).folder / f"01_concepts.{kind}").write_bytes(b"")
    assert open_run(2).stages.record("01_concepts")["values"] == {"a": 2}


def test_an_emptied_checkpoint_is_made_again(open_run, monkeypatch):
    monkeypatch.setenv("ULCBM_CODE", "same")
    open_run(1).each("Accuracy", [0], lambda _: "old")
    (checkpoint,) = open_run(1).folder.glob("checkpoints/*")
    checkpoint.write_bytes(b"")
    assert open_run(1).each("Accuracy", [0], lambda _: "new") == ["new"]


def test_values_and_changes_pass_on(open_run):
    open_run(1, {"alpha.div": 0.5}).save()
    open_run(2).save(Detections(torch.eye(2), torch.ones(1)))
    run = open_run(3)
    assert run.settings.alpha.div == 0.5
    assert torch.equal(run.load(Detections).boxes, torch.eye(2))


def test_a_changed_setting_names_the_notebook_that_reads_it(open_run):
    for number in (1, 2, 3):
        open_run(number).save(a=1)
    open_run(4, {"augmentation.max_images": 3})
    with pytest.raises(InputError, match="03_calibration.ipynb ran with alpha.div=0.2"):
        open_run(4, {"alpha.div": 0.5})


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

    monkeypatch.setenv("ULCBM_CODE", "first")
    assert (squares([1, 2]), squares([1, 2, 3]), done) == ([1, 4], [1, 4, 9], [1, 2, 3])
    monkeypatch.setenv("ULCBM_CODE", "edited")
    assert (squares([1]), done) == ([1], [1, 2, 3, 1])


def test_finished_items_are_not_kept_for_other_images(open_run, monkeypatch):
    monkeypatch.setenv("ULCBM_CODE", "same")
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
