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

PROFILE = """
datasets: cub
papers: ulcbm
subset: {cub: {detector_size: 224}}
trials: 2
alpha: {div: 0.6}
augmentation: {max_images: 3}
training: {steps: 40, nec: [2, 5]}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_cub):
    folder = tmp_path_factory.mktemp("runs") / "a folder with spaces"
    write_cub(folder / "data")
    write_cub(folder / "other test images", first_test=50)
    (folder / "small.yaml").write_text(PROFILE)
    return folder


def start(folder, out, data="data"):
    command = [sys.executable, "-m", "ulcbm_lib", "run", "small.yaml", "--data", data, "--out", out]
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
    assert accuracy.groupby("method").size().tolist() == [2] * 7
    models = json.loads((first / "manifest.json").read_bytes())["datasets"]["cub"]["models"]
    assert [len(models[role]["revision"]) for role in ("encoder", "detector")] == [40, 40]


def test_photographs_stay_out_of_the_figures(first):
    assert (first / "cub" / "pictures" / "concept_set.png").exists()
    assert not (first / "figures" / "concept_set.png").exists()


def test_the_same_seed_gives_the_same_tables_even_after_a_kill(folder, first):
    process = start(folder, "second")
    while not (folder / "second" / "cub" / "03_calibration.json").exists():
        assert process.poll() is None
        time.sleep(0.05)
    for victim in [*psutil.Process(process.pid).children(), process]:
        victim.kill()
    assert process.wait() == -signal.SIGKILL
    assert start(folder, "second").wait() == 0
    assert files(folder / "second", "figures/*.csv") == files(first, "figures/*.csv")


def test_no_test_image_affects_the_threshold_or_the_training(folder, first):
    assert start(folder, "third", data="other test images").wait() == 0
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
