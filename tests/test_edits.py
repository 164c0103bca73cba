"""What a researcher does in JupyterLab: edit a cell, save, and run that notebook or a later one.

It happens in a live kernel and a copy of the project, beside the finished run of format 1.
"""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml
from nbformat.v4 import new_code_cell

from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.store.files import read_json
from ulcbm_lib.store.paths import NOTEBOOKS, PACKAGE

SAMPLE = Path(__file__).with_name("format_1")
BASELINE = """
class NearestMean:
    def __init__(self, trial, sharpness):
        x, y = trial.examples.embeddings, trial.examples.classes
        self.means = sharpness * torch.stack([x[y == k].mean(dim=0) for k in y.unique()])

    def probabilities(self, embeddings):
        return (embeddings @ self.means.T).softmax(dim=1)


compare(Method("nearest-mean", NearestMean, [10, 100]))
compare(Method("softer-mean", NearestMean, [1]))
"""
DIVERSITY = "return 1 - phi(kept, kept).sum()", "return 1 - 3 * phi(kept, kept).sum()"
BIRDS = "run.show_birds("


class CellError(Exception):
    """Its argument is the traceback that the cell shows."""


class Lab:
    def __init__(self, home, client):
        self.home = home
        self.client = client
        self.finished = home / "run"
        self.results = home / "run" / "by-hand"

    def cells(self, stage):
        notebook = nbformat.read(self.home / "notebooks" / f"{stage}.ipynb", 4)
        return [cell.source for cell in notebook.cells if cell.cell_type == "code"]

    def execute(self, cells):
        """What they print."""
        printed = []

        def keep(message):
            printed.append(message["content"].get("text", ""))

        for cell in cells:
            reply = self.client.execute_interactive(cell, output_hook=keep, timeout=600)["content"]
            if reply["status"] != "ok":
                raise CellError(reply["traceback"])
        return "".join(printed)

    def run(self, stage, cells=None, birds=False):
        """From the first cell, in an emptied kernel."""
        self.client.execute("get_ipython().reset()", silent=True, reply=True)
        return self.execute(c for c in cells or self.cells(stage) if birds or BIRDS not in c)

    def run_from(self, stage, text):
        cells = self.cells(stage)
        (first,) = (number for number, cell in enumerate(cells) if text in cell)
        return self.execute(cells[first:])

    def table(self, name, dataset="scenes"):
        rows = pd.read_csv(self.results / "figures" / f"{name}.csv")
        return rows[rows["dataset"] == dataset].dropna(axis=1, how="all")

    def save(self, stage, *edits):
        path = self.home / "notebooks" / f"{stage}.ipynb"
        notebook = nbformat.read(path, 4)
        for old, new in edits:
            (place,) = (n for n, cell in enumerate(notebook.cells) if old in cell.source)
            if old.startswith("###"):
                notebook.cells.insert(place + 1, new_code_cell(new))
            else:
                notebook.cells[place].source = notebook.cells[place].source.replace(old, new)
        nbformat.write(notebook, path)

    @contextmanager
    def edited(self, stage, *edits):
        path = self.home / "notebooks" / f"{stage}.ipynb"
        before = path.read_bytes()
        self.save(stage, *edits)
        try:
            yield
        finally:
            path.write_bytes(before)


def level(value):
    return "changes = {}", f'changes = {{"alpha.div": {value}}}'


def thresholds(out):
    return json.loads((out / "scenes/03_calibration.json").read_bytes())["values"]["thresholds"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    home = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("edits") / "project")
    shutil.copytree(PACKAGE, home / "ulcbm_lib", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(NOTEBOOKS, home / "notebooks")
    with (home / "ulcbm_lib" / "run" / "stored.py").open("a") as file:
        file.write("obstacle = lambda *_: ''")  # the sample has another encoder than the birds
    settings = yaml.safe_load((SAMPLE / "run" / "settings.yaml").read_bytes())
    settings["datasets"].append("birds")
    settings["subset"]["birds"] = {"classes": 3}
    (home / "small.yaml").write_text(yaml.safe_dump(settings))
    with pytest.MonkeyPatch.context() as patch, Kernel() as kernel:
        patch.setenv("ULCBM_CACHE", str(home / "cache"))
        kernel.start_kernel(cwd=home)  # where it then finds the package
        client = kernel.blocking_client()
        client.start_channels()
        client.wait_for_ready(60)
        lab = Lab(home, client)
        for path in home.glob("notebooks/0*.ipynb"):
            profile = 'profile = "demo"', 'profile = "small.yaml"'
            lab.save(path.stem, profile, ('f"../runs/{profile}"', '"run"'))
        yield lab
        client.stop_channels()


@pytest.fixture(scope="module")
def usual(lab):
    lab.run("05_training")
    return lab.table("accuracy")


def test_notebook_05_goes_on_from_a_stored_run_with_its_thresholds(lab, usual):
    assert thresholds(lab.results) == thresholds(SAMPLE / "run")
    for name in "01_concepts", "02_grounding":
        file = f"scenes/{name}.json"
        assert (lab.results / file).read_bytes() == (SAMPLE / "run" / file).read_bytes()
    assert usual.query("method == 'ulcbm'")["accuracy"].mean() > 0.5


def test_a_level_in_03_reaches_05_and_so_does_its_undoing(lab, usual):
    with lab.edited("03_calibration", level(0.8)):
        lab.run("03_calibration")
        assert set(lab.table("validity").query("loss == 'div'")["alpha"]) == {0.8}
        assert not (lab.results / "figures" / "accuracy.png").exists()  # which was of 0.5
        printed = lab.run("05_training")
    assert "Running 04" in printed and "Running 03" not in printed and "'div': 0.8" in printed
    assert thresholds(lab.results) > thresholds(SAMPLE / "run")
    lab.run("03_calibration")
    assert "'div': 0.5" in lab.run("05_training")
    pd.testing.assert_frame_equal(lab.table("accuracy"), usual)


def test_a_level_that_is_saved_and_was_never_run_reaches_05(lab, usual):
    with lab.edited("03_calibration", level(0.7)):
        printed = lab.run("05_training", lab.cells("05_training")[:4])
    assert "alpha.div is 0.7, from the first cell of 03_calibration.ipynb" in printed
    assert "Running 03" in printed and "'div': 0.7" in printed


def test_an_edited_loss_shows_in_the_birds_when_03_runs_on_from_its_cell(lab, usual):
    def risk():
        return lab.table("validity", "birds").query("method == 'labo' and loss == 'div'")["risk"]

    lab.run("03_calibration", birds=True)
    before = risk().item()
    with lab.edited("03_calibration", DIVERSITY):
        assert "not saved" not in lab.run_from("03_calibration", "def diversity")
    assert not read_json(lab.results / "scenes" / "03_calibration.json")["unsaved"]
    assert risk().item() < before


def test_a_loss_and_two_baselines_show_in_the_birds_when_05_runs_on_from_there(lab, usual):
    lab.run("05_training")
    loss = "loss_c + gamma_1 * loss_y", "loss_c - gamma_1 * loss_y"
    with lab.edited("05_training", loss, ("### Your own method", BASELINE)):
        lab.run_from("05_training", "def joint_loss")
    added = {"nearest-mean", "softer-mean"}
    birds = lab.table("accuracy", "birds").groupby("method")["accuracy"].mean()
    assert birds["ulcbm"] < birds["linear-probe"] - 0.3 and birds["nearest-mean"] > 0.5
    leads = lab.table("leads", "birds")
    assert added < set(leads.query("rival == 'ulcbm'")["method"])
    assert added < set(leads.query("method == 'ulcbm'")["rival"])


def test_an_edit_that_was_run_and_never_saved_does_not_reach_04(lab, usual):
    lab.run("03_calibration", [cell.replace(*DIVERSITY) for cell in lab.cells("03_calibration")])
    assert thresholds(lab.results) > thresholds(SAMPLE / "run")
    assert "were not saved" in lab.run("04_augmentation", lab.cells("04_augmentation")[:2])
    assert thresholds(lab.results) == thresholds(SAMPLE / "run")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ('{"alpha.dvi": 0.8}', "Did you mean 'alpha.div'"),
        ('{"alpha.div": 8}', "between 0 and 1"),
        ('{"alpha.div", 0.8}', "Write it as"),
        ('{"alpha.div": 0.8', "The first cell of 03_calibration.ipynb fails"),
    ],
)
def test_a_mistake_in_an_earlier_first_cell_is_one_line(lab, changes, said):
    edit = "changes = {}", f"changes = {changes}"
    with lab.edited("03_calibration", edit), pytest.raises(CellError) as error:
        lab.run("05_training")
    (line,) = error.value.args[0]
    assert said in line and "\n" not in line


def test_the_kl_term_in_06_reaches_07_and_trains_only_the_models_that_use_it(lab):
    def stored():
        return {path.name for path in lab.finished.glob("digits/models/*")}

    lab.run("06_uncertainty")
    before = lab.table("transformations", "digits")["concept_change"]
    usual = stored()
    assert "Running" not in lab.run("07_intervention")
    assert stored() == usual
    edit = "log_variance - 1).sum(dim=-1).mean() / 2", "log_variance).mean() * 1e6"
    with lab.edited("06_uncertainty", edit):
        lab.run("07_intervention")
    assert not lab.table("transformations", "digits")["concept_change"].equals(before)
    retrained = {name.partition("-0-")[0] for name in stored() - usual}
    assert retrained == {"probcbm", "probcbm-deterministic"}


def test_the_finished_run_is_as_it_was(lab, usual):
    for path in (SAMPLE / "run").rglob("*.*"):
        assert (lab.finished / path.relative_to(SAMPLE / "run")).read_bytes() == path.read_bytes()
    assert not list(lab.finished.glob("figures/*.png"))  # of which the sample has none
