import pandas as pd
import pytest

from ulcbm_lib.run.figures import read_table, write_table
from ulcbm_lib.run.files import read_json, write_json
from ulcbm_lib.run.publish import publish


@pytest.fixture
def published(tmp_path):
    """Publish a run that holds one table, and return each data set's value in the folder."""

    def run(out, values, stage="01_concepts", **settings):
        rows = {"dataset": list(values), "per_class": list(values.values())}
        others = {"outcome": "kept", "subset": "all", "models": "none"}
        write_table(pd.DataFrame(rows | others), tmp_path / out / "figures" / "concept_pools.csv")
        manifest = {
            "settings": {"datasets": list(values), "alpha": {"div": 0.2}} | settings,
            "datasets": {name: {"fingerprint": out, "seconds": {stage: 1}} for name in values},
        }
        write_json(tmp_path / out / "manifest.json", manifest)
        publish(tmp_path / out, tmp_path / "figures")
        whole = read_table(tmp_path / "figures" / "concept_pools.csv")
        return list(zip(whole["dataset"], whole["per_class"], strict=True))

    return run


def made_by(folder):
    manifests = map(read_json, (folder / "manifests").iterdir())
    return {name: own["fingerprint"] for m in manifests for name, own in m["datasets"].items()}


def test_a_run_replaces_its_own_data_sets_and_keeps_the_others(published, tmp_path):
    published("first", {"cub": 1, "scenes": 2}, device="cpu")
    rows = published("second", {"cifar10": 3, "cub": 4}, device="cuda")
    assert rows == [("cifar10", 3), ("cub", 4), ("scenes", 2)]
    assert made_by(tmp_path / "figures") == {
        "cifar10": "second",
        "cub": "second",
        "scenes": "first",
    }


def test_results_of_other_settings_never_share_a_figure(published, tmp_path):
    published("first", {"cub": 1})
    (tmp_path / "figures" / "pastes.png").touch()
    assert published("second", {"scenes": 2}, alpha={"div": 0.5}) == [("scenes", 2)]
    assert made_by(tmp_path / "figures") == {"scenes": "second"}
    assert not (tmp_path / "figures" / "pastes.png").exists()


def test_another_data_set_may_have_another_subset(published):
    published("first", {"cub": 1}, subset={"scenes": {"classes": 2}})
    rows = published("second", {"scenes": 2}, subset={"scenes": {"classes": 3}})
    assert rows == [("cub", 1), ("scenes", 2)]


def test_a_run_of_one_paper_leaves_the_other(published, tmp_path):
    published("first", {"cub": 1})
    assert published("second", {"cub": 2}, stage="06_uncertainty", seed=1) == [("cub", 1)]
    names = sorted(path.name for path in (tmp_path / "figures" / "manifests").iterdir())
    assert names == ["probcbm_cub.json", "ulcbm_cub.json"]


def test_both_papers_fill_a_shared_table(tmp_path):
    def run(stage, method, coverage):
        row = {"dataset": "cub", "method": method, "trial": 0, "target": 0.9, "coverage": coverage}
        others = {"set_size": 1, "subset": "all", "models": "none"}
        write_table(pd.DataFrame([row | others]), tmp_path / "out" / "figures" / "class_sets.csv")
        manifest = {"settings": {}, "datasets": {"cub": {"seconds": {stage: 1}}}}
        write_json(tmp_path / "out" / "manifest.json", manifest)
        publish(tmp_path / "out", tmp_path / "figures")
        return read_table(tmp_path / "figures" / "class_sets.csv")["coverage"].tolist()

    assert run("06_uncertainty", "cem", 0.1) == [0.1]
    assert run("05_training", "prob-ulcbm", 0.2) == [0.2, 0.1]
    assert run("06_uncertainty", "cbm", 0.3) == [0.2, 0.3]
