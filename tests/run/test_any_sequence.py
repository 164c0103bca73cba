"""After any edits, settings, undoings and runs, 05's result is that of a clean run as saved.

Five toy notebooks run in this process, on the real `Run`. Each hands on what it was given, with a
number from one of its cells and the setting that it is the first to read.
"""

import random

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from ulcbm_lib.run import history, notebook
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.runner import ROOT_VARIABLE, Kernel

SETTINGS = {  # with three values each, of which the first is the default
    "01_concepts": ("filters.max_characters", [30, 31, 32]),
    "02_grounding": ("detector.model", ["google/owlvit-base-patch32", "a", "b"]),
    "03_calibration": ("alpha.div", [0.2, 0.5, 0.8]),
    "04_augmentation": ("augmentation.rare_quantile", [0.1, 0.2, 0.3]),
    "05_training": ("training.gamma_1", [0.1, 0.2, 0.3]),
}
STAGES = list(SETTINGS)


class Project:
    def __init__(self, home, monkeypatch):
        self.home = home
        self.out = home / "out"
        self.monkeypatch = monkeypatch
        self.saved = {}
        self.histories = []  # of the kernels at work, the innermost last
        self.kernels = {}
        (home / "p.yaml").write_text(
            "subset.scenes: {classes: 2, train_per_class: 1, test_per_class: 1}"
        )
        monkeypatch.setattr(notebook, "NOTEBOOKS", home)
        monkeypatch.setattr(notebook, "export", lambda _: None)
        monkeypatch.setattr(history, "executed_cells", lambda: list(self.histories[-1]))
        monkeypatch.setattr(Kernel, "execute", lambda *given: self.run_for_another(*given))
        for stage in STAGES:
            self.save(stage, 0, {})

    def cells(self, stage, number, changes):
        place = STAGES.index(stage)
        given = f"run.results.record({STAGES[place - 1]!r})['values']['made']" if place else "[]"
        return [
            f"changes = {changes}",
            "from ulcbm_lib.run.notebook import Run\n"
            f"run = Run({stage!r}, {str(self.home / 'p.yaml')!r}, 'scenes', None, "
            f"{str(self.out)!r}, changes)\ngiven = {given}",
            f"number = {number}",
            f"work = lambda _: [*given, number, run.settings.{SETTINGS[stage][0]}]\n"
            "run.save(made=run.each('Work', [0], work)[0])",
        ]

    def save(self, stage, number, changes):
        self.saved[stage] = number, changes
        cells = list(map(new_code_cell, self.cells(stage, number, changes)))
        cells[0].metadata["tags"] = ["parameters"]
        nbformat.write(new_notebook(cells=cells), self.home / f"{stage}.ipynb")

    def execute(self, cells, kernel):
        names, executed = kernel
        self.histories.append(executed)
        for cell in cells:
            executed.append(cell)
            exec(cell, names)
        self.histories.pop()

    def run(self, stage, number, changes):
        """All cells, in the kernel that this notebook has had so far."""
        self.execute(self.cells(stage, number, changes), self.kernels.setdefault(stage, ({}, [])))

    def run_on_from_the_middle(self, stage, number):
        if stage in self.kernels:
            self.execute(self.cells(stage, number, {})[2:], self.kernels[stage])

    def run_for_another(self, kernel, source, executed, parameters):
        cells = self.cells(source.stem, self.saved[source.stem][0], parameters["changes"])
        with self.monkeypatch.context() as patch:
            patch.setenv(ROOT_VARIABLE, kernel.kernel_spec.env[ROOT_VARIABLE])
            self.execute(cells, ({}, []))

    def expected(self):
        changes = {k: v for stage in STAGES for k, v in self.saved[stage][1].items()}
        made = []
        for stage, (setting, values) in SETTINGS.items():
            made += [self.saved[stage][0], changes.get(setting, values[0])]
        return made

    def result(self):
        self.run("05_training", *self.saved["05_training"])
        folder = self.kernels["05_training"][0]["run"].folder
        return Results(folder).record("05_training")["values"]["made"]


@pytest.mark.parametrize("seed", range(6))
def test_05_gives_what_the_saved_notebooks_say(tmp_path, monkeypatch, seed):
    project = Project(tmp_path, monkeypatch)
    draw = random.Random(seed)
    if seed % 2:  # as after ./run_all.sh
        project.result()
        (project.out / "manifest.json").write_text("{}")
    for _ in range(25):
        stage = draw.choice(STAGES)
        number, changes = project.saved[stage]
        setting, values = SETTINGS[draw.choice([stage, *STAGES])]
        other_changes = {setting: draw.choice(values)}
        match draw.randrange(8):
            case 0:
                project.save(stage, draw.randrange(3), changes)
            case 1:
                project.save(stage, number, other_changes)
            case 2:
                project.save(stage, 0, {})
            case 3:
                project.run(stage, number, changes)
            case 4:
                project.run(stage, 9, changes)
            case 5:
                project.run(stage, number, other_changes)
            case 6:
                project.run_on_from_the_middle(stage, draw.choice([number, 9]))
            case 7:
                assert project.result() == project.expected()
    assert project.result() == project.expected()
