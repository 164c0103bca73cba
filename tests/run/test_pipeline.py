"""Whole runs of the command, with the real models, on a small data set in CUB's layout."""

import json
from itertools import product

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from ulcbm_lib.app.cli import main
from ulcbm_lib.data import scenes
from ulcbm_lib.data.images import Picture

PROFILE = """
datasets: cub
papers: ulcbm
subset: {cub: {detector_size: 224, train_per_class: 11, extra_per_class: null}}
encoder: {backend: open_clip, model: timm/resnet50_clip.openai}
trials: 2
calibration_share: 0.3
alpha: {div: 0.6}
augmentation: {max_images: 3}
training: {steps: 40, folds: 2, nec: [2, 5]}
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
    assert accuracy.groupby("method").size().tolist() == [2] * 8
    manifest = json.loads((first / "manifest.json").read_bytes())
    assert manifest["machine"]["threads"] == torch.get_num_threads()
    assert manifest["machine"]["precision"] in ("float32", "bfloat16")
    models = manifest["datasets"]["cub"]["models"]
    assert [len(models[role]["revision"]) for role in ("encoder", "detector")] == [40, 40]


def test_a_variant_of_ulcbm_has_its_penalty(first):
    accuracy = pd.read_csv(first / "figures" / "accuracy.csv").query("training == 'joint'")
    assert set(accuracy["method"]) == {"ulcbm", "ulcbm-no-aug", "no-detector"}
    assert accuracy["hyperparameter"].nunique() == 1


def test_the_detector_sees_no_extra_image_and_the_caption_says_so(first):
    assert len(load_file(first / "cub" / "02_grounding.safetensors")["boxes"]) == 33
    caption = pd.read_csv(first / "figures" / "accuracy.csv")["subset"][0]
    assert "36 training and 9 test images, detector at 224 px on 33 training images" in caption


def test_photographs_stay_out_of_the_figures(first):
    assert (first / "cub" / "pictures" / "concept_set.png").exists()
    assert not (first / "figures" / "concept_set.png").exists()


def test_no_test_image_affects_the_threshold_or_the_training(folder, first):
    runs = first, run_in(folder, "other", data="other test images")
    stored = [path.relative_to(first) for path in first.glob("cub/0*.safetensors")]
    assert stored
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


def write_checks(folder, images, extra=""):
    lines = ["image,concept,present"]
    for own in sorted((folder / "data").glob("cub/*/images/*")):
        name = own.suffix[1:]
        grounded = sorted(own.glob("train*"), key=lambda path: Picture.from_file(path, "").digest)
        for path, shape in product(grounded[: images // 3], scenes.CLASSES[name]):
            image, drawn = f"{own.name}/{path.name}", f"train/{name}/{path.stem[6:]}"
            lines.append(f"{image},{shape},{scenes.is_present(drawn, shape)}")
    (folder / "checked.csv").write_text("\n".join([*lines, extra and f"{image},{extra}"]))
    return "control=false_presence", "checked=checked.csv", "alpha.false_presence=0.1"


@pytest.mark.parametrize(
    ("images", "extra", "message"),
    [
        (6, "", "checked.csv: alpha.false_presence=0.1 needs at least 9 checked images"),
        (9, "sand,0", "line 47: no class has the concept 'sand'"),
    ],
)
def test_wrong_checks_stop_the_run_before_the_detector(folder, capfd, images, extra, message):
    run_in(folder, "wrong", *write_checks(folder, images, extra), status=1)
    assert message in capfd.readouterr().err.splitlines()[-1]
    assert not list((folder / "wrong").rglob("02_grounding.ipynb"))


@pytest.fixture(scope="module")
def second(folder, first):
    """The same training images, with checked labels and other test images."""
    changes = *write_checks(folder, 24), "appendix=audit"
    return run_in(folder, "second", *changes, data="other test images")


@pytest.mark.parametrize(
    ("table", "methods", "columns"),
    [
        ("accuracy", "vlg-cbm labo no-detector linear-probe", "hyperparameter nec concept_auc"),
        ("validity", "vlg-cbm", "risk set_size"),  # LaBo's sets take their size from ours
    ],
)
def test_no_test_image_or_check_affects_a_baseline(first, second, table, methods, columns):
    fixed, columns = f"method in {methods.split()}", columns.split()
    before, after = (
        pd.read_csv(run / "figures" / f"{table}.csv").query(fixed)[columns].reset_index(drop=True)
        for run in (first, second)
    )
    assert len(before) >= 8
    pd.testing.assert_frame_equal(before, after)


def test_no_test_image_affects_the_concepts_or_their_boxes(first, second):
    records = [json.loads((r / "cub" / "02_grounding.json").read_bytes()) for r in (first, second)]
    assert records[0]["data"] != records[1]["data"]
    for name in "01_concepts", "02_grounding":
        found = [load_file(run / "cub" / f"{name}.safetensors") for run in (first, second)]
        torch.testing.assert_close(*found)


def test_checked_labels_change_our_method(second):
    figures = second / "figures"
    assert "ulcbm" not in set(pd.read_csv(figures / "accuracy.csv")["method"])
    risks = pd.read_csv(figures / "validity.csv").query("loss == 'false_presence'")
    assert list(risks["method"]) == ["ulcbm-verified"] * 2
    assert risks["risk"].mean() < 0.2
    assert risks["set_size"].mean() < 4
    assert set(pd.read_csv(figures / "trade_off.csv")["scorer"]) == {"detector", "verified"}
    assert set(pd.read_csv(figures / "occlusion_uncertainty.csv")["method"]) == {"prob-ulcbm"}
