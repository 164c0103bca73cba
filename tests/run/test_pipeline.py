"""Whole runs of the command, with the real models, on a small data set in CUB's layout."""

import json

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from ulcbm_lib.commands.cli import main

PROFILE = """
datasets: cub
papers: ulcbm
subset: {cub: {detector_size: 224, train_per_class: 11, extra_per_class: null}}
encoder: {backend: open_clip, model: timm/resnet50_clip.openai}
trials: 2
calibration_share: 0.3
alpha: {div: 0.6}
augmentation: {max_images: 3}
training: {steps: 40, nec: [2, 5]}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_cub):
    folder = tmp_path_factory.mktemp("runs") / "a folder with spaces"
    write_cub(folder / "data", train=12, test=3)
    write_cub(folder / "other test images", train=12, test=3, first_test=50)
    (folder / "small.yaml").write_text(PROFILE)
    return folder


def run_in(folder, out, *changes, data="data", status=0):
    arguments = ["run", "small.yaml", "--data", data, "--out", out]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("ULCBM_CACHE", str(folder / "cache"))
        patch.setenv("LC_ALL", "C")
        assert main(arguments + [f"--set={change}" for change in changes]) == status
    return folder / out


@pytest.fixture(scope="module")
def first(folder):
    return run_in(folder, "first")


def test_a_run_leaves_its_tables_and_manifest(first):
    accuracy = pd.read_csv(first / "figures" / "accuracy.csv")
    assert list(accuracy)[:5] == ["dataset", "method", "trial", "accuracy", "worst_class_accuracy"]
    assert accuracy.groupby("method").size().tolist() == [2] * len(set(accuracy["method"]))
    assert {"ulcbm", "ulcbm-sequential", "vlg-cbm", "labo", "no-detector"} < set(accuracy["method"])
    manifest = json.loads((first / "manifest.json").read_bytes())
    assert manifest["machine"]["threads"] == torch.get_num_threads()
    assert manifest["machine"]["precision"] in ("float32", "bfloat16")
    models = manifest["datasets"]["cub"]["models"]
    assert [len(models[role]["revision"]) for role in ("encoder", "detector")] == [40, 40]


def test_all_of_ulcbms_losses_are_measured_at_the_threshold_of_its_labels(first):
    record = json.loads((first / "cub" / "03_calibration.json").read_bytes())["values"]
    risks = pd.read_csv(first / "figures" / "validity.csv").query("method == 'ulcbm'")
    assert set(risks.query("controlled")["loss"]) == {"dis_per_box", "cov", "div"}
    for _, rows in risks.groupby("loss"):
        assert list(rows["threshold"]) == pytest.approx(record["thresholds"], rel=1e-4)


def test_a_variant_of_ulcbm_has_its_penalty(first):
    accuracy = pd.read_csv(first / "figures" / "accuracy.csv").query("training == 'joint'")
    assert set(accuracy["method"]) == {"ulcbm", "ulcbm-no-aug", "no-detector"}
    assert (accuracy.groupby("trial")["hyperparameter"].nunique() == 1).all()


def test_the_detector_sees_no_extra_image_and_the_caption_says_so(first):
    assert len(load_file(first / "cub" / "02_grounding.safetensors")["boxes"]) == 33
    caption = pd.read_csv(first / "figures" / "accuracy.csv")["subset"][0]
    assert "36 training and 9 test images, detector at 224 px on 33 training images" in caption


def test_photographs_stay_out_of_the_figures(first):
    assert (first / "cub" / "pictures" / "concept_set.png").exists()
    assert not (first / "figures" / "concept_set.png").exists()


def test_no_test_image_affects_the_threshold_or_the_training(folder, first):
    runs = first, run_in(folder, "other", data="other test images")
    # Notebook 05's file also holds its test results, so its model is compared below.
    stored = [path.relative_to(first) for path in first.glob("cub/0[1-4]*.safetensors")]
    assert len(stored) == 4
    for name in "figures/validity.csv", *stored:
        assert (runs[0] / name).read_bytes() == (runs[1] / name).read_bytes()
    records = [json.loads((run / "cub" / "03_calibration.json").read_bytes()) for run in runs]
    assert records[0]["data"] != records[1]["data"]
    assert records[0]["values"] == records[1]["values"]
    weights = [load_file(run / "cub" / "model.safetensors") | {"about": None} for run in runs]
    torch.testing.assert_close(*weights, rtol=0, atol=0)  # `about` has the class sets' threshold
    learnt = [
        pd.read_csv(run / "figures" / "accuracy.csv")[["hyperparameter", "nec", "concept_auc"]]
        for run in runs
    ]
    pd.testing.assert_frame_equal(*learnt)


def test_the_run_leaves_a_model_for_predict(folder, first, capsys):
    image = next((folder / "data").rglob("test_0.jpg"))
    assert main(["predict", str(first), str(image), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["class"] in ("beach", "garden", "night")


def test_a_failing_notebook_stops_the_chains_beside_it(folder, capfd, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    endless = "probcbm.cub.epochs=10000", "probcbm.cub.weights=timm/resnet18.a1_in1k"
    run_in(folder, "failed", "papers=ulcbm,probcbm", "filters.max_characters=1", *endless, status=1)
    assert "01_concepts.ipynb" in capfd.readouterr().err.splitlines()[-1]
