import pandas as pd
import pytest

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.publish import publish
from ulcbm_lib.store.files import read_json, read_table, write_json, write_table


@pytest.fixture
def published(tmp_path):
    """Publish a run that holds one table, and return each data set's value in the folder."""

    def run(out, values, stage="01_concepts", **settings):
        rows = {"dataset": list(values), "per_class": list(values.values())}
        others = {"outcome": "kept", "subset": "all", "models": "none"}
        if stage == "01_concepts":
            table = tmp_path / out / "figures" / "concept_pools.csv"
            write_table(pd.DataFrame(rows | others), table)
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


@pytest.mark.parametrize("values", [{"scenes": 2}, {"cub": 2}])
@pytest.mark.parametrize("altered", [{"trials": 1}, {"alpha": {"div": 0.5}}])
def test_an_altered_run_replaces_and_deletes_nothing(published, tmp_path, values, altered):
    published("first", {"cub": 1}, trials=10)
    before = {path: path.read_bytes() for path in (tmp_path / "figures").rglob("*.*")}
    published("second", values, **{"trials": 10} | altered)
    assert {path: path.read_bytes() for path in (tmp_path / "figures").rglob("*.*")} == before


def test_a_partial_run_leaves_the_figures_that_it_did_not_make(published, tmp_path):
    published("first", {"cub": 1})
    (tmp_path / "figures" / "pastes.csv").write_text("dataset,subset,models\n")
    published("second", {"cub": 2})
    assert (tmp_path / "figures" / "pastes.csv").exists()


def test_a_users_own_figure_is_not_published_over(published, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "concept_pools.png").write_text("mine")
    with pytest.raises(InputError, match="no run wrote it"):
        published("first", {"cub": 1})
    assert (tmp_path / "figures" / "concept_pools.png").read_text() == "mine"


def test_another_machine_may_publish_in_its_own_precision(published):
    published("first", {"cub": 1}, precision="float32")
    assert published("second", {"cub": 2}, precision="auto") == [("cub", 2)]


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
    assert run("06_uncertainty", "cem", 0.3) == [0.2, 0.3]
