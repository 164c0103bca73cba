"""What a researcher does: edit one cell, run that notebook, and read its table.

Each notebook is first run as it is, in the same folder and with the same cache, so a stored result
could answer for the edit.
"""

import os
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from ulcbm_lib.places import NOTEBOOKS, UNFINISHED
from ulcbm_lib.run.runner import execute

BASELINE = """
class NearestMean:
    def __init__(self, trial, sharpness):
        x, y = trial.examples.embeddings, trial.examples.classes
        self.means = sharpness * torch.stack([x[y == k].mean(dim=0) for k in y.unique()])

    def probabilities(self, embeddings):
        return (embeddings @ self.means.T).softmax(dim=1)


compare(Method("nearest-mean", NearestMean, [10, 100]))
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a notebook on the stored run of format 1, whose cache has all that the models give."""
    home = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path_factory.mktemp("e") / "a")
    shutil.copytree(home / "run", home / UNFINISHED)
    work = (home / UNFINISHED).rename(home / "run" / UNFINISHED)

    def call(stage, table, edit=lambda cells: None):
        notebook = nbformat.read(NOTEBOOKS / f"{stage}.ipynb", 4)
        edit(notebook.cells)
        nbformat.write(notebook, home / "edited.ipynb")
        os.environ["ULCBM_CACHE"] = str(home / "cache")  # the test's own fixture restores it
        given = {"out": str(home / "run")} | ({"dataset": "scenes"} if stage < "06" else {})
        execute(home / "edited.ipynb", home / "done.ipynb", given)
        return pd.read_csv(work / "figures" / f"{table}.csv")

    call.work = work
    return call


def replacing(old, new):
    def edit(cells):
        (cell,) = (cell for cell in cells if old in cell.source)
        cell.source = cell.source.replace(old, new)

    return edit


def test_the_training_loss_in_05_and_a_baseline_in_one_cell(run):
    def edit(cells):
        replacing("loss_c + gamma_1 * loss_y", "loss_c - gamma_1 * loss_y")(cells)
        (place,) = (n for n, cell in enumerate(cells) if "### Your own method" in cell.source)
        cells.insert(place, new_code_cell(BASELINE))

    before, after = (
        run("05_training", "accuracy", *edits).groupby("method")["accuracy"].mean()
        for edits in ([], [edit])
    )
    assert after["ulcbm"] < before["ulcbm"] - 0.3
    assert after["linear-probe"] == before["linear-probe"]
    assert after["nearest-mean"] > 0.5
    assert "nearest-mean" in (run.work / "figures" / "class_sets.csv").read_text()


def test_a_loss_in_03(run):
    edit = replacing("return 1 - phi(kept, kept).sum()", "return 1 - 3 * phi(kept, kept).sum()")
    before, after = run("03_calibration", "concept_set"), run("03_calibration", "concept_set", edit)
    assert after["threshold"][0] > before["threshold"][0]


def test_the_kl_term_in_06_trains_anew_and_07_finds_the_usual_models(run):
    def stored():
        return {path.name for path in run.work.parent.glob("digits/models/*")}

    before, usual = run("06_uncertainty", "transformations"), stored()
    run("07_intervention", "intervention")
    assert stored() == usual
    edit = replacing("log_variance - 1).sum(dim=-1).mean() / 2", "log_variance).mean() * 1e6")
    after = run("06_uncertainty", "transformations", edit)
    assert not after["concept_change"].equals(before["concept_change"])
    retrained = {name.partition("-0-")[0] for name in stored() - usual}
    assert retrained == {"probcbm", "probcbm-deterministic"}
