"""Whole runs of the command, with the real models, on a small data set in CUB's layout."""

import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
import torch

from ulcbm_lib.data import scenes
from ulcbm_lib.places import UNFINISHED

PROFILE = """
datasets: cub
papers: ulcbm
subset: {cub: {detector_size: 224}}
trials: 2
calibration_share: 0.3
alpha: {div: 0.6}
augmentation: {max_images: 3}
training: {steps: 40, folds: 2, nec: [2, 5]}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_cub):
    folder = tmp_path_factory.mktemp("runs") / "a folder with spaces"
    write_cub(folder / "data", train=11, test=3)
    write_cub(folder / "other test images", train=11, test=3, first_test=50)
    (folder / "small.yaml").write_text(PROFILE)
    return folder


def start(folder, out, *changes, data="data"):
    command = [sys.executable, "-m", "ulcbm_lib", "run", "small.yaml", "--data", data, "--out", out]
    command += [f"--set={change}" for change in changes]
    environment = os.environ | {"ULCBM_CACHE": str(folder / "cache"), "LC_ALL": "C"}
    return subprocess.Popen(command, cwd=folder, env=environment)


def files(run, pattern):
    found = {path.name: path.read_bytes() for path in run.glob(pattern)}
    assert found
    return found


@pytest.fixture(scope="module")
def first(folder):
    assert start(folder, "first").wait() == 0
    return folder / "first"


def test_a_run_leaves_its_tables_and_manifest(first):
    accuracy = pd.read_csv(first / "figures" / "accuracy.csv")
    assert list(accuracy)[:5] == ["dataset", "method", "trial", "accuracy", "worst_class_accuracy"]
    assert accuracy.groupby("method").size().tolist() == [2] * 8
    manifest = json.loads((first / "manifest.json").read_bytes())
    assert manifest["machine"]["threads"] == torch.get_num_threads()
    assert manifest["machine"]["precision"] in ("float32", "bfloat16")
    models = manifest["datasets"]["cub"]["models"]
    assert [len(models[role]["revision"]) for role in ("encoder", "detector")] == [40, 40]


def test_photographs_stay_out_of_the_figures(first):
    assert (first / "cub" / "pictures" / "concept_set.png").exists()
    assert not (first / "figures" / "concept_set.png").exists()


def test_neither_a_kill_nor_a_test_image_affects_the_threshold_or_the_training(folder, first):
    process = start(folder, "third", data="other test images")
    while not (folder / "third" / UNFINISHED / "cub" / "03_calibration.json").exists():
        assert process.poll() is None
        time.sleep(0.05)
    for victim in [*psutil.Process(process.pid).children(), process]:
        victim.kill()
    assert process.wait() == -signal.SIGKILL
    assert start(folder, "third", data="other test images").wait() == 0
    assert files(folder / "third", "figures/validity.csv") == files(first, "figures/validity.csv")
    runs = (first, folder / "third")
    records = [json.loads((run / "cub" / "03_calibration.json").read_bytes()) for run in runs]
    assert records[0]["data"] != records[1]["data"]
    assert records[0]["values"] == records[1]["values"]
    assert files(runs[0], "cub/*.safetensors") == files(runs[1], "cub/*.safetensors")
    learnt = [
        pd.read_csv(run / "figures" / "accuracy.csv")[["hyperparameter", "nec", "concept_auc"]]
        for run in runs
    ]
    pd.testing.assert_frame_equal(*learnt)


def write_checks(folder, images, extra=""):
    lines = [
        f"00{label}.{name}/train_{n}.jpg,{shape},{scenes.is_present(f'train/{name}/{n}', shape)}\n"
        for n in range(images // 3)
        for label, name in enumerate(["beach", "garden", "night"], start=1)
        for shape in scenes.CLASSES[name]
    ]
    (folder / "checked.csv").write_text("".join(["image,concept,present\n", *lines, extra]))
    return "control=false_presence", "checked=checked.csv", "alpha.false_presence=0.1"


@pytest.mark.parametrize(
    ("images", "extra", "message"),
    [
        (6, "", "checked.csv: alpha.false_presence=0.1 needs at least 9 checked images"),
        (9, "001.beach/train_0.jpg,sand,0", "line 47: no class has the concept 'sand'"),
    ],
)
def test_wrong_checks_stop_the_run_before_the_detector(folder, capfd, images, extra, message):
    assert start(folder, "wrong", *write_checks(folder, images, extra)).wait() == 1
    assert message in capfd.readouterr().err.splitlines()[-1]
    assert not list((folder / "wrong").rglob("02_grounding.ipynb"))


def test_checked_labels_change_our_method_and_no_baseline(folder, first):
    assert start(folder, "checked", *write_checks(folder, 24), "appendix=audit").wait() == 0
    figures = folder / "checked" / "figures"
    before, after = (pd.read_csv(f / "accuracy.csv") for f in (first / "figures", figures))
    columns, fixed = ["accuracy", "nec"], "method in ['vlg-cbm', 'labo', 'no-detector']"
    pd.testing.assert_frame_equal(before.query(fixed)[columns], after.query(fixed)[columns])
    assert "ulcbm" not in set(after["method"])
    risks = pd.read_csv(figures / "validity.csv").query("loss == 'false_presence'")
    assert list(risks["method"]) == ["ulcbm-verified"] * 2
    assert risks["risk"].mean() < 0.2
    assert risks["set_size"].mean() < 4
    auc = pd.read_csv(figures / "label_quality.csv")
    assert list(auc["scorer"]) == ["detector", "verified"]
    assert set(pd.read_csv(figures / "occlusion_uncertainty.csv")["method"]) == {"prob-ulcbm"}
