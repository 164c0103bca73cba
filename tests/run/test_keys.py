"""Which results an edit of the real notebooks outdates. A stand-in runs the notebooks."""

import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from ulcbm_lib.older import results as older
from ulcbm_lib.run import notebook
from ulcbm_lib.run.figures import plot
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.run.saved import SavedNotebooks
from ulcbm_lib.run.stages import PAPERS
from ulcbm_lib.store.files import read_json, read_table, write_json
from ulcbm_lib.store.paths import NOTEBOOKS

FEW = {"classes": 2, "train_per_class": 1, "test_per_class": 1}
CHANGES = {"subset": {"scenes": FEW, "birds": FEW, "digits": FEW}}
PAIRS = [
    ("01_concepts", "05_training"),
    ("03_calibration", "appendix/backbone"),
    ("05_training", "appendix/prob_ulcbm"),
    ("appendix/prob_ulcbm", "appendix/backbone"),
    ("06_uncertainty", "appendix/trunks"),
]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setattr(notebook, "NOTEBOOKS", shutil.copytree(NOTEBOOKS, tmp_path / "notebooks"))
    monkeypatch.setattr(notebook, "export", lambda _: None)
    return notebook.NOTEBOOKS


@pytest.fixture
def ran(copy, monkeypatch):
    """The notebooks that were run first."""
    stages = []

    def execute(_, source, executed, parameters):
        stage = source.relative_to(copy).with_suffix("").as_posix()
        stages.append(stage)
        Run(stage, **parameters).save(source="a file")

    monkeypatch.setattr(Kernel, "execute", execute)
    return stages


def open_run(copy, stage, dataset=None):
    dataset = dataset or ("digits" if stage in PAPERS["probcbm"] else "scenes")
    return Run(stage, "demo", dataset, None, str(copy.parent / "out"), CHANGES)


def edit(copy, stage, old, new):
    path = Path(copy, f"{stage}.ipynb")
    content = nbformat.read(path, 4)
    cell = next(cell for cell in content.cells if old in cell.source)
    cell.source = cell.source.replace(old, new)
    nbformat.write(content, path)


@pytest.mark.parametrize(("earlier", "later"), PAIRS)
def test_an_edit_and_its_undoing_reach_every_later_notebook(copy, ran, earlier, later):
    stages = next(list(paper) for paper in PAPERS.values() if later in paper)
    open_run(copy, later)
    for change in ("import Run\n", "import Run\nX = 1\n"), ("X = 1\n", ""):
        ran.clear()
        edit(copy, earlier, *change)
        open_run(copy, later)
        between = stages[stages.index(earlier) : stages.index(later)]
        assert ran == [stage for stage in between if not stage.startswith("appendix/")]


@pytest.mark.parametrize(
    ("old", "new", "again"),
    [
        ("(len(targets) - positives)", "len(targets)", ["03_calibration", "04_augmentation"]),
        ("loss_c + gamma_1 * loss_y", "loss_c", []),
        ("# [images, concepts]\n    standardised", "# so\n    standardised", []),
        ("## Equation 5", "## The loss", []),
    ],
)
def test_03_runs_again_only_for_the_code_that_it_borrows_from_05(copy, ran, old, new, again):
    open_run(copy, "05_training")
    ran.clear()
    edit(copy, "05_training", old, new)
    open_run(copy, "05_training")
    assert ran == again


def as_format_3(path):
    record = read_json(path)
    kept = {name: record[name] for name in ("digest", "values")}
    images = record["data"].split()[0]
    write_json(path, kept | {"settings": {"precision": "auto"}, "data": images, "upstream": {}})


@pytest.mark.parametrize("edited", [False, True])
def test_a_result_of_format_3_is_kept_unless_its_notebook_is_edited(copy, ran, edited):
    open_run(copy, "02_grounding")
    as_format_3(copy.parent / "out" / "scenes" / "01_concepts.json")
    if edited:
        edit(copy, "01_concepts", "import Run\n", "import Run\nX = 1\n")
    ran.clear()
    open_run(copy, "02_grounding")
    assert ran == (["01_concepts"] if edited else [])


def test_todays_cells_are_those_for_which_older_results_stand():
    """If an edit leaves a notebook's results as they were, put its new hash in `UNEDITED`."""
    saved = SavedNotebooks(NOTEBOOKS)
    hashes = {stage: older.text_hash(saved.sources(stage)) for stage in older.RELEASED}
    assert hashes == older.UNEDITED


def test_rows_of_other_code_never_share_a_table(copy, ran):
    def save(dataset):
        rows = pd.DataFrame({"trial": [0], "outcome": ["pasted"], "labels": [1]})
        open_run(copy, "05_training", dataset).save_table("pastes", rows)
        return list(read_table(copy.parent / "out" / "figures" / "pastes.csv")["dataset"])

    assert (save("scenes"), save("birds")) == (["scenes"], ["birds", "scenes"])
    edit(copy, "03_calibration", "phi(kept, kept).sum()", "phi(kept, kept).sum() * 2")
    assert (save("birds"), save("scenes")) == (["birds"], ["birds", "scenes"])


@pytest.mark.parametrize(("codes", "said"), [(["a", "a"], False), (["a", "b"], True)])
def test_a_published_figure_says_if_its_rows_are_of_different_code(codes, said):
    table = pd.DataFrame({"dataset": ["cub", "cifar10"], "code": codes, "labels": 1})
    figure = plot("pastes", table.assign(outcome="pasted", subset="all", models="none"))
    assert ("Different versions" in figure.get_supxlabel()) == said
