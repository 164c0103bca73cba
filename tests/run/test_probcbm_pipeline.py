"""Notebooks 06, 07 and their appendix on photographs, with the real ResNet-18."""

import pytest

from ulcbm_lib.commands.cli import main
from ulcbm_lib.plots.catalogue import DRAWN_IN
from ulcbm_lib.store.files import read_table

PROFILE = """
datasets: cub
papers: probcbm
appendix: all
probcbm:
  trials: 1
  cub:
    weights: timm/resnet18.a1_in1k
    trained: last_block
    views: 1
    epochs: 1
    class_epochs: 1
    samples: 2
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory, write_cub):
    folder = tmp_path_factory.mktemp("probcbm")
    data = write_cub(folder / "data", train=2, test=2)
    (folder / "small.yaml").write_text(PROFILE)
    main(["run", str(folder / "small.yaml"), "--data", str(data), "--out", str(folder / "run")])
    return folder / "run"


def test_every_figure_is_drawn_that_needs_no_part_locations(out):
    drawn = {path.stem.removesuffix("_additions") for path in (out / "figures").glob("*.png")}
    names = f"{DRAWN_IN['uncertainty']} {DRAWN_IN['ablations']} prediction_accuracy class_sets"
    assert drawn == set(names.split()) - {"occlusion_parts"}


def test_the_notebooks_agree_on_a_model(out):
    accuracy, curves, rises, trunks = (
        read_table(out / "figures" / f"{name}.csv")
        for name in (
            "prediction_accuracy",
            "intervention",
            "occlusion_uncertainty",
            "occlusion_trunks",
        )
    )
    uncorrected = curves.query("groups == 0").merge(accuracy, on="method")
    assert len(uncorrected) == 3 * 6
    assert uncorrected["accuracy"].equals(uncorrected["class_accuracy"])
    assert {"whole trunk, twice the epochs", "299 px"} < set(trunks["trunk"])
    again = trunks.query("trunk == 'as in notebook 06'")
    for method, measure in ("probcbm", "variance"), ("cbm", "entropy"):
        own = again[(again["method"] == method) & (again["measure"] == measure)]
        first = rises[rises["method"] == method]
        assert list(own["share_increased"]) == list(first["share_increased"])


def test_the_floor_is_the_share_of_absent_concepts(out):
    floor = read_table(out / "figures" / "prediction_accuracy.csv").query(
        "method == 'always-absent'"
    )
    assert floor[["concept_accuracy", "class_accuracy"]].to_numpy()[0] == pytest.approx(
        [2 / 3, 1 / 3], 1e-5
    )
