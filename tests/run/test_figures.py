import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.figures import OF_THE_PAPERS, as_in_the_paper, plot
from ulcbm_lib.run.redraw import redraw
from ulcbm_lib.store.files import read_table, write_table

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
        ("validity", "cifar100 cub", "ulcbm vlg-cbm vlg-cbm-published labo"),
        ("cca_vs_nec", "cifar100 cub", "ulcbm ulcbm-no-aug vlg-cbm labo no-detector"),
        (
            "accuracy",
            "cifar10 cifar100 cub",
            "ulcbm ulcbm-no-aug vlg-cbm labo no-detector linear-probe",
        ),
        ("occlusion_uncertainty", "cub awa2 digits", "probcbm cbm cbm-mc-dropout cem"),
        ("intervention", "cub", "probcbm cbm cbm-mc-dropout cem"),
    ],
)
def test_a_figure_of_the_papers_holds_what_theirs_holds_and_the_controls(name, datasets, methods):
    shown = as_in_the_paper(name, read_table(COMMITTED / f"{name}.csv"))
    assert set(shown["dataset"]) == set(datasets.split())
    assert set(shown["method"]) == set(methods.split())
    assert "set" not in shown or set(shown["set"]) == {"top-concepts"}


def stars(figure):
    lines = (line for axis in figure.axes for line in axis.lines if line.get_marker() == "*")
    return {round(float(value), 1) for line in lines for value in line.get_xydata().flatten()}


@pytest.mark.parametrize("name", OF_THE_PAPERS)
def test_a_figure_of_the_papers_has_panel_letters_and_names_its_models_in_words(name):
    figure = plot(name, read_table(COMMITTED / f"{name}.csv"))
    letters = "".join(axis.get_title("left")[:3] for axis in figure.axes)
    assert len(letters) > 3 and "(a)(b)(c)(d)(e)(f)(g)(h)(i)".startswith(letters)
    assert not re.search("owlvit|resnet|_clip", figure.get_supxlabel())


@pytest.mark.parametrize(
    ("name", "values"),
    [("accuracy", {75.5, 74.4, 63.4, 25}), ("cca_vs_nec", {75, 67, 69}), ("intervention", {68})],
)
def test_published_values_are_marked_only_beside_all_classes(name, values):
    table = read_table(COMMITTED / f"{name}.csv").query("dataset == 'cub'")
    assert values <= stars(plot(name, table))
    assert not stars(plot(name, table.assign(subset="50 classes, 1,500 training images")))


def test_a_users_method_stays_in_the_figure_and_so_does_the_only_data_set():
    table = pd.DataFrame({"dataset": "scenes", "method": ["ulcbm", "mine", "random-concepts"]})
    assert list(as_in_the_paper("accuracy", table)["method"]) == ["ulcbm", "mine"]
