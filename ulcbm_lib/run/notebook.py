"""`Run`: a notebook's handle on its settings, data, models and folder."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import torch
from IPython.core.getipython import get_ipython
from IPython.display import Image, display
from matplotlib.figure import Figure
from tqdm import tqdm

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Picture, Split
from ulcbm_lib.data.names import class_title
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import FORMAT, digest, read_kept, write_json
from ulcbm_lib.places import NOTEBOOKS, SETTINGS, SPLIT, UNFINISHED
from ulcbm_lib.plots.style import caption
from ulcbm_lib.pretrained.backbones import Backbones
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder, Select
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import figures, inputs, stored, tables
from ulcbm_lib.run.captions import captions
from ulcbm_lib.run.export import export
from ulcbm_lib.run.out import claim, refuse_foreign, refuse_foreign_results
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.provenance import SavedCode
from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.run.settings import dotted
from ulcbm_lib.run.stages import Stages, before, changes_for, runs_on, settings_of
from ulcbm_lib.study.records import Record

T = TypeVar("T")
R = TypeVar("R", bound=Record)


class Run:
    """One notebook at work on one data set.

    The settings are the profile's, then the `changes` that earlier notebooks were last run with,
    then this notebook's. An earlier notebook is run first if its results are missing, or are not
    those of its saved code.

    Results go to `folder`. Under `ulcbm run` that lies apart until the whole run has finished,
    while what is known by its content, and so can replace nothing, goes straight to `kept`.
    """

    def __init__(
        self,
        stage: str,
        profile: str,
        dataset: str,
        data: str | None,
        out: str,
        changes: Mapping[str, Any],
    ) -> None:
        self.stage, self.changes, self.out = stage, dotted(changes), Path(out)
        refuse_foreign(self.out)
        self._code, self._first_cell = SavedCode(NOTEBOOKS), len(_history())
        self._code.lineage(stage)  # which reads the cells now, and not after a later save
        export(self._code.modules)
        for name in [name for name in sys.modules if name.startswith("ulcbm_lib.method")]:
            del sys.modules[name]  # so that the next import reads the cells as they are now
        self._parameters = {"profile": profile, "data": data, "out": out}
        self._unfinished = bool(os.environ.get("ULCBM_UNFINISHED"))
        self._root = self.out / UNFINISHED if self._unfinished else self.out
        self.folder, self.kept = self._root / dataset, self.out / dataset
        self.stages, self._tables = Stages(self.folder), dict[str, pd.DataFrame]()
        records = [self.stages.record(earlier) for earlier in before(stage)]
        self._all_changes = {k: v for r in records for k, v in r.get("changes", {}).items()}
        self._all_changes |= self.changes
        profile = str(self._root / SETTINGS) if self._unfinished else profile
        self.settings = load_settings(profile, self._all_changes)
        if dataset not in self.settings.datasets or not runs_on(stage, dataset):
            fitting = [name for name in self.settings.datasets if runs_on(stage, name)]
            raise InputError(
                f"This profile has no data set '{dataset}' for {stage}.ipynb. "
                f"Choose from [{', '.join(fitting)}], or change the setting datasets."
            )
        if problem := stored.obstacle(dataset, self.settings):
            raise InputError(problem)
        self.device, self.spec = pick_device(self.settings.device), spec_of(dataset)
        root = Path(data).expanduser() if data else None
        self.source = inputs.source_of(dataset, self.settings, root, self.out)
        self.dataset = inputs.load_dataset(dataset, self.source)
        self.trials = range(self.settings.trained_trials(dataset))
        self._fingerprint = self.dataset.fingerprint()
        self.stored = self.spec.stored and stored.Outputs(self.spec.stored, self.dataset)
        claim(self.out)
        self._catch_up(dataset, [earlier for earlier in before(stage) if runs_on(earlier, dataset)])

    def _catch_up(self, dataset: str, stages: Sequence[str]) -> None:
        """Run those of `stages` whose results are not current."""
        saved, same = Stages(self._root / dataset), dataset == self.dataset.name
        with Kernel(self._unfinished) as kernel:
            for stage in stages:
                changes = changes_for(stage, self._all_changes)
                if same:
                    saved.check(stage, self.settings, self._fingerprint)
                    changes = saved.record(stage).get("changes", changes)
                if reason := saved.outdated(stage, self.settings, self._code.key(stage)):
                    print(f"Running {stage}.ipynb on {dataset} as it is saved, since {reason}.")
                    given = self._parameters | {"dataset": dataset, "changes": changes}
                    file = f"{stage}.ipynb"
                    kernel.execute(NOTEBOOKS / file, saved.folder / file, given)

    @cached_property
    def encoder(self) -> CachedEncoder:
        return inputs.encoder(self.settings)

    @cached_property
    def detector(self) -> CachedDetector:
        return inputs.detector(self.settings, self.source.subset.detector_size)

    @cached_property
    def backbones(self) -> Backbones:
        return inputs.backbones(self.settings, self.source.subset.detector_size)

    @cached_property
    def language_model(self) -> Any:
        return inputs.language_model(self.settings)

    def embed(self, split: Split) -> torch.Tensor:
        """[images, d]"""
        return self.stored.embed(split) if self.stored else self.encoder.images(split.pictures)

    def embed_drawn(self, drawings: Sequence[Callable[[], Any]]) -> torch.Tensor:
        """The same for images that functions draw."""
        return self.encoder.images([Picture.from_pixels(draw, "drawn") for draw in drawings])

    def ground(self, pools: Sequence[Sequence[str]], *selects: Select) -> list[torch.Tensor]:
        """What each of `selects` keeps of each training image's proposals for its class's pool."""
        train, names = self.dataset.train, list(map(class_title, self.dataset.class_names))
        if self.stored:  # of which only notebook 03 asks
            return [self.stored.proposal_scores()]
        phrases = [pools[label] for label in train.classes]
        titles = [names[label] for label in train.classes]
        return self.detector.ground_all(train.pictures, phrases, selects, titles)

    def schedule(self, trial: int, extra_passes: int = 5) -> Any:
        """It has the steps of the settings, and enough more for so many passes over the extras."""
        from ulcbm_lib.method.fitting import Schedule

        training, seed = self.settings.training, int(digest(self.settings.seed, trial)[:8], 16)
        enough = max(training.min_steps or training.steps, len(self.dataset.train) // 2)
        steps = min(training.steps, enough)
        steps += extra_passes * len(self.dataset.extra) // training.batch_size
        return Schedule(steps, training.batch_size, training.learning_rate, seed, self.device)

    def trainer(self, **changes: object) -> Any:
        """For ProbCBM. `changes` override the data set's recipe."""
        first = self.folder / "06_uncertainty.json"
        goes_on = self.stage == "07_intervention"  # the other notebooks train today's models
        made = json.loads(first.read_bytes())["format"] if goes_on else FORMAT
        return inputs.trainer(
            self.dataset, self.settings, self.source, self.out, self.device, changes, made
        )

    def load(self, kind: type[R]) -> R:
        """What an earlier notebook saved."""
        if self.stored and not runs_on(kind.notebook, self.dataset.name):
            return self.stored.load(kind, self.settings.baselines.labo_candidates)
        return self.stages.load(kind)

    def save(self, record: Record | None = None, **more: Any) -> None:
        """Mark this notebook as run, and leave tensors, and values that JSON can hold."""
        if self.settings.images:
            write_json(self.folder / SPLIT, {"sides": dict(self.dataset.splits)})
        values = (vars(record) if record else {}) | more
        made_by = {"changes": self.changes, "data": self._fingerprint}
        made_by["code"] = self._code.key(self.stage, _history()[self._first_cell :])
        self.stages.save(self.stage, values, self.settings, made_by)

    def each(self, title: str, items: Iterable[T], work: Callable[[T], Any]) -> list[Any]:
        """`work(item)` for each item, with a progress bar. Items and results must fit in JSON.

        Under `ulcbm run` each result is kept for this very code, and a killed run resumes. In
        JupyterLab nothing is kept, since any cell may have been edited.
        """
        library, settings = os.environ.get("ULCBM_CODE"), settings_of(self.stage, self.settings)
        state = library, self._lineage(), settings, self.stages.upstream(self.stage)
        results = []
        for item in tqdm(list(items), f"{self.dataset.name}: {title}", leave=False, position=0):
            key = digest(state, self._fingerprint, title, item)
            path = self.kept / "checkpoints" / f"{key}.json"
            if library and not read_kept(path):
                write_json(path, {"result": work(item)})
            results.append(read_kept(path)["result"] if library else work(item))
        return results

    def save_table(self, name: str, table: pd.DataFrame) -> Image | None:
        """Save this data set's rows of the result table `name`, and return their figure.

        The files in figures/ also hold the other rows that the same settings and code have made.
        `ulcbm run` draws those at its end.
        """
        rows = table.assign(dataset=self.dataset.name)[["dataset", *table]]
        rows = self._tables[name] = rows.assign(**captions(self), code=self._lineage())
        tables.write_rows(self.folder, name, self.stage, rows, self.settings)
        if not self._unfinished:
            refuse_foreign_results(self.out / "figures", [name])
            saved = self._lineage() == self._code.lineage(self.stage)
            whole = tables.gather(self.out, name, self.settings, self._code) if saved else rows
            figures.save(name, whole, self.out / "figures")
        return figures.preview(name, rows) if len(rows) else None

    def additions(self, name: str) -> Image:
        """The second figure of a saved table, with our controls and additions."""
        return figures.preview(name, self._tables[name], additions=True)

    def save_figure(self, name: str, figure: Figure) -> Image:
        """Save a figure that shows the data set's pictures. It stays out of `figures/`."""
        about = pd.DataFrame([{"dataset": self.spec.title, **captions(self)}])
        figures.write_figure(caption(figure, about), self.folder / "pictures" / name)
        return figures.as_image(figure)

    def show_birds(self, *names: str) -> None:
        """From generated pictures, run this notebook on `birds` too, and show those tables."""
        wanted = self.spec.generator and "birds" in self.settings.datasets
        if self._unfinished or not wanted:
            print("This cell shows birds when you run the notebook on scenes by hand.")
        elif problem := stored.obstacle("birds", self.settings):
            print(problem)
        else:
            chain = [*before(self.stage), self.stage]
            self._catch_up("birds", [stage for stage in chain if runs_on(stage, "birds")])
            for name in names:
                given = self.out / "birds", name, self.stage, self.settings, SavedCode(NOTEBOOKS)
                display(figures.preview(name, pd.DataFrame(tables.current_rows(*given))))

    def _lineage(self) -> str:
        return self._code.lineage(self.stage, _history()[self._first_cell :])


def _history() -> list[str]:
    """The cells that this kernel has executed."""
    shell: Any = get_ipython()
    return list(shell.history_manager.input_hist_raw) if shell else []
