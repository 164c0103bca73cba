"""What a researcher does: edit a cell, save, and run that notebook or a later one.

It happens in a copy of the project, on the stored run of format 1.
"""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from ulcbm_lib.places import NOTEBOOKS, PACKAGE
from ulcbm_lib.run.runner import Kernel

SAMPLE = Path(__file__).with_name("format_1")
BASELINE = """
class NearestMean:
    def __init__(self, trial, sharpness):
        x, y = trial.examples.embeddings, trial.examples.classes
        self.means = sharpness * torch.stack([x[y == k].mean(dim=0) for k in y.unique()])

    def probabilities(self, embeddings):
        return (embeddings @ self.means.T).softmax(dim=1)


compare(Method("nearest-mean", NearestMean, [10, 100]))
"""
DIVERSITY = "return 1 - phi(kept, kept).sum()", "return 1 - 3 * phi(kept, kept).sum()"


class Project:
    def __init__(self, home, kernel):
        self.home, self.kernel, self.out = home, kernel, home / "run"

    def run(self, stage, table, source=None):
        os.environ.update(ULCBM_CACHE=str(self.home / "cache"))  # the test's fixture restores it
        given = {"out": str(self.out), "profile": str(self.out / "settings.yaml")}
        source = source or self.home / "notebooks" / f"{stage}.ipynb"
        self.kernel.execute(source, self.home / "done.ipynb", given)
        return pd.read_csv(self.out / "figures" / f"{table}.csv")

    @contextmanager
    def edited(self, stage, *edits):
        path = self.home / "notebooks" / f"{stage}.ipynb"
        before, notebook = path.read_bytes(), nbformat.read(path, 4)
        for old, new in edits:
            (place,) = (n for n, cell in enumerate(notebook.cells) if old in cell.source)
            if old.startswith("###"):
                notebook.cells.insert(place + 1, new_code_cell(new))
            else:
                notebook.cells[place].source = notebook.cells[place].source.replace(old, new)
        nbformat.write(notebook, path)
        try:
            yield path
        finally:
            path.write_bytes(before)


def thresholds(out):
    return json.loads((out / "scenes/03_calibration.json").read_bytes())["values"]["thresholds"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    home = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("edits") / "project")
    shutil.copytree(PACKAGE, home / "ulcbm_lib", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(NOTEBOOKS, home / "notebooks")
    with pytest.MonkeyPatch.context() as patch, Kernel(unfinished=False) as kernel:
        patch.chdir(home)  # where the kernel then finds the package
        yield Project(home, kernel)


@pytest.fixture(scope="module")
def usual(project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ULCBM_CACHE", "")
        return project.run("05_training", "accuracy")


def test_notebook_05_goes_on_from_a_stored_run_with_its_thresholds(project, usual):
    assert thresholds(project.out) == thresholds(SAMPLE / "run")
    for name in "01_concepts", "02_grounding":
        file = f"scenes/{name}.safetensors"
        assert (project.out / file).read_bytes() == (SAMPLE / "run" / file).read_bytes()
    assert usual.query("method == 'ulcbm'")["accuracy"].mean() > 0.5


def test_the_training_loss_in_05_and_a_baseline_in_one_cell(project, usual):
    loss = "loss_c + gamma_1 * loss_y", "loss_c - gamma_1 * loss_y"
    with project.edited("05_training", loss, ("### Your own method", BASELINE)):
        edited = project.run("05_training", "accuracy")
    before, after = (table.groupby("method")["accuracy"].mean() for table in (usual, edited))
    assert after["ulcbm"] < before["ulcbm"] - 0.3
    assert after["linear-probe"] == before["linear-probe"]
    assert after["nearest-mean"] > 0.5
    assert "nearest-mean" in (project.out / "figures" / "class_sets.csv").read_text()


def test_a_saved_loss_in_03_reaches_05_and_so_does_its_undoing(project, usual):
    before = thresholds(project.out)
    with project.edited("03_calibration", DIVERSITY):
        edited = project.run("05_training", "accuracy")
        assert thresholds(project.out)[0] > before[0]
    assert set(edited["code"]).isdisjoint(usual["code"])
    pd.testing.assert_frame_equal(project.run("05_training", "accuracy"), usual)
    assert thresholds(project.out) == before


def test_an_edit_that_was_run_and_never_saved_does_not_reach_04(project, usual):
    before = thresholds(project.out)
    with project.edited("03_calibration", DIVERSITY) as path:
        unsaved = shutil.copy(path, project.home / "unsaved.ipynb")
    assert project.run("03_calibration", "concept_set", unsaved)["threshold"][0] > before[0]
    project.run("04_augmentation", "pastes")
    assert thresholds(project.out) == before


def test_the_kl_term_in_06_reaches_07_and_trains_only_the_models_that_use_it(project):
    def stored():
        return {path.name for path in project.out.glob("digits/models/*")}

    before, usual = project.run("06_uncertainty", "transformations"), stored()
    project.run("07_intervention", "intervention")
    assert stored() == usual
    edit = "log_variance - 1).sum(dim=-1).mean() / 2", "log_variance).mean() * 1e6"
    with project.edited("06_uncertainty", edit):
        after = project.run("07_intervention", "transformations")
    assert not after["concept_change"].equals(before["concept_change"])
    retrained = {name.partition("-0-")[0] for name in stored() - usual}
    assert retrained == {"probcbm", "probcbm-deterministic"}
