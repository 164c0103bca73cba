import shutil
from pathlib import Path

import pandas as pd
import pytest

from ulcbm_lib.app.redraw import redraw
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import read_table, write_table
from ulcbm_lib.run.figures import as_in_the_paper

COMMITTED = Path(__file__).parents[2] / "figures"


def test_every_committed_table_draws_its_figure(tmp_path):
    for table in COMMITTED.glob("*.csv"):
        shutil.copy(table, tmp_path)
    of_benchmark = {"speed", "scaling"}
    assert set(redraw(tmp_path)) == {table.stem for table in COMMITTED.glob("*.csv")} - of_benchmark
    committed = {path.name for path in COMMITTED.glob("*.p*") if path.stem not in of_benchmark}
    assert {path.name for path in tmp_path.glob("*.p*")} == committed


def test_a_foreign_table_is_named(tmp_path):
    (tmp_path / "accuracy.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="accuracy.csv is not a result table"):
        redraw(tmp_path)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"concept": ["=SUM(A1)", "-x", "'quoted", "NA"], "score": -0.5})
    write_table(table, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1:3] == ["'=SUM(A1),-0.5", "'-x,-0.5"]
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), table)


@pytest.mark.parametrize(
    ("name", "datasets", "methods"),
    [
        ("validity", "cifar10 cifar100 cub", "ulcbm vlg-cbm vlg-cbm-published labo"),
        ("cca_vs_nec", "cifar100 cub", "ulcbm ulcbm-no-aug vlg-cbm labo"),
        ("accuracy", "cifar10 cifar100 cub", "ulcbm ulcbm-no-aug vlg-cbm labo"),
        ("occlusion_uncertainty", "cub", "probcbm cbm cbm-mc-dropout cem"),
        ("intervention", "cub", "probcbm cbm cbm-mc-dropout cem"),
    ],
)
def test_a_figure_of_the_papers_holds_what_theirs_holds(name, datasets, methods):
    shown = as_in_the_paper(name, read_table(COMMITTED / f"{name}.csv"))
    assert set(shown["dataset"]) == set(datasets.split())
    assert set(shown["method"]) == set(methods.split())
    assert "loss" not in shown or set(shown["loss"]) == {"dis_per_box", "cov", "div"}
    assert "set" not in shown or set(shown["set"]) == {"top-concepts"}


def test_a_users_method_stays_in_the_figure_and_so_does_the_only_data_set():
    table = pd.DataFrame({"dataset": "scenes", "method": ["ulcbm", "mine", "linear-probe"]})
    assert list(as_in_the_paper("accuracy", table)["method"]) == ["ulcbm", "mine"]
