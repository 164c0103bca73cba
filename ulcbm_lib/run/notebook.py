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
from IPython.display import Image, display
from matplotlib.figure import Figure
from tqdm import tqdm

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.names import class_title
from ulcbm_lib.data.spec import Attributes
from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.out import claim, refuse_foreign
from ulcbm_lib.plots.style import caption
from ulcbm_lib.pretrained.backbones import Backbones
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder, Select
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import figures, inputs, stored, tables
from ulcbm_lib.run.by_hand import FigureFolder, with_inherited
from ulcbm_lib.run.captions import captions
from ulcbm_lib.run.catching_up import catch_up
from ulcbm_lib.run.export import export
from ulcbm_lib.run.history import History
from ulcbm_lib.run.keys import Keys
from ulcbm_lib.run.records import Record
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.runner import ROOT_VARIABLE
from ulcbm_lib.run.saved import SavedNotebooks, checked_changes
from ulcbm_lib.run.stages import PAPERS, after, needed_by, paper_of, runs_on
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import FORMAT, digest, read_kept, write_json
from ulcbm_lib.store.paths import BY_HAND, MANIFEST, NOTEBOOKS, SETTINGS, SPLIT, UNFINISHED

T = TypeVar("T")
R = TypeVar("R", bound=Record)


class Run:
    """One notebook at work on one data set.

    The settings are the profile's, then the `changes` in the saved first cells of the earlier
    notebooks, then this notebook's. An earlier notebook is run first unless its key matches.

    Results go to `folder`, which never lies among those of a finished run. What is known by its
    content, and so can replace nothing, goes to `kept`, which all runs in `out` share.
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
        self.stage = stage
        self.out = Path(out)
        refuse_foreign(self.out)
        self._notebooks = SavedNotebooks(NOTEBOOKS)
        self._history = History(stage, self._notebooks)
        export(self._notebooks.modules)
        for name in [name for name in sys.modules if name.startswith("ulcbm_lib.method")]:
            del sys.modules[name]  # so that the next import reads the cells as they are now

        changes = checked_changes(changes, stage)
        self._by_hand = not os.environ.get(ROOT_VARIABLE)
        if self._by_hand:
            self._root = self.out / BY_HAND if (self.out / MANIFEST).exists() else self.out
            self._first_cell_saved = changes == self._notebooks.changes(stage)
            if after(stage) and not self._first_cell_saved:
                print("Save this notebook, since later ones read the changes in the saved one.")
            changes = with_inherited(changes, stage, self._notebooks)
        else:
            self._root = Path(os.environ[ROOT_VARIABLE])
        self._under_command = self._root == self.out.resolve() / UNFINISHED
        self._parameters = {"profile": profile, "data": data, "out": out, "changes": changes}
        self.settings = load_settings(
            self._root / SETTINGS if self._under_command else profile, changes
        )
        self._check_dataset(dataset)

        self.device = pick_device(self.settings.device)
        self.spec = spec_of(dataset)
        root = Path(data).expanduser() if data else None
        self.source = resources.source_of(dataset, self.settings, root, self.out)
        self.dataset = resources.load_dataset(dataset, self.source)
        self.stored = self.spec.stored and stored.Outputs(self.spec.stored, self.dataset)
        self.trials = range(self.settings.trained_trials(dataset))

        claim(self.out)
        self.folder = self._root / dataset
        self.kept = self.out / dataset
        self.results = Results(self.folder)
        if self._by_hand and self._root != self.out:
            print(f"{self.out} holds a finished run, so new results go to {self._root}.")
        self._data = inputs.fingerprint(paper_of(stage), self.dataset, self.settings, self.source)
        self._keys = Keys(self._notebooks, self.settings, self.results, self._data)
        self._tables: dict[str, pd.DataFrame] = {}
        self._figures = FigureFolder(self._root, self._notebooks, self.settings)
        if catch_up(needed_by(stage, dataset), self._keys, self._parameters):
            self._renew_figures()
        self._saved_key = self._keys.of(stage)

    def _check_dataset(self, dataset: str) -> None:
        fitting = [name for name in self.settings.datasets if runs_on(self.stage, name)]
        if dataset not in fitting:
            raise InputError(
                f"This profile has no data set '{dataset}' for {self.stage}.ipynb. "
                f"Choose from [{', '.join(fitting)}], or change the setting datasets."
            )
        if problem := stored.obstacle(dataset, self.settings):
            raise InputError(problem)

    @cached_property
    def encoder(self) -> CachedEncoder:
        return resources.encoder(self.settings)

    @cached_property
    def detector(self) -> CachedDetector:
        return resources.detector(self.settings, self.source.subset.detector_size)

    @cached_property
    def backbones(self) -> Backbones:
        return resources.backbones(self.settings, self.source.subset.detector_size)

    @cached_property
    def language_model(self) -> Any:
        return resources.language_model(self.settings)

    def embed(self, split: Split) -> torch.Tensor:
        """[images, d]"""
        return self.stored.embed(split) if self.stored else self.encoder.images(split.pictures)

    def embed_drawn(self, drawings: Sequence[Callable[[], Any]]) -> torch.Tensor:
        """The same for images that functions draw."""
        return self.encoder.images([Picture.from_pixels(draw, "drawn") for draw in drawings])

    def ground(
        self, pools: Sequence[Sequence[str]], *selects: Select, train: Split | None = None
    ) -> list[torch.Tensor]:
        """What each of `selects` keeps of each training image's proposals for its class's pool."""
        train = train or self.dataset.train
        names = list(map(class_title, self.dataset.class_names))
        if self.stored:  # of which only notebook 03 asks
            return [self.stored.proposal_scores()]
        phrases = [pools[label] for label in train.classes]
        titles = [names[label] for label in train.classes]
        return self.detector.ground_all(train.pictures, phrases, selects, titles)

    def schedule(self, trial: int, extra_passes: int = 5) -> Any:
        """It has the steps of the settings, and enough more for so many passes over the extras."""
        from ulcbm_lib.method.fitting import Schedule

        training = self.settings.training
        seed = int(digest(self.settings.seed, trial)[:8], 16)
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

    def trainer_on(self, dataset: Dataset, attributes: Attributes) -> Any:
        """The same, for a part of the data set with other labels."""
        changes = {"studied_per_class": None}
        return inputs.trainer(
            dataset, self.settings, self.source, self.out, self.device, changes, FORMAT, attributes
        )

    def load(self, kind: type[R]) -> R:
        """What an earlier notebook saved."""
        if self.stored and not runs_on(kind.notebook, self.dataset.name):
            return self.stored.load(kind, self.settings.baselines.labo_candidates)
        if self._keys.of(self.stage) != self._saved_key:
            raise InputError("An earlier notebook has run since this one began. Run all cells.")
        return self.results.load(kind)

    def save(self, *records: Record, **more: Any) -> None:
        """Mark this notebook as run, and leave tensors, and values that JSON can hold."""
        if self.settings.images:
            write_json(self.folder / SPLIT, {"sides": dict(self.dataset.splits)})
        values = {name: value for one in records for name, value in vars(one).items()} | more
        unsaved = self._by_hand and (
            self._history.has_unsaved_edits() or not self._first_cell_saved
        )
        earlier = self.results.record(self.stage)
        self.results.save(self.stage, values, key=self._key(), data=self._data, unsaved=unsaved)
        if self.results.record(self.stage) != earlier:
            self._renew_figures()

    def each(self, title: str, items: Iterable[T], work: Callable[[T], Any]) -> list[Any]:
        """`work(item)` for each item, with a progress bar. Items and results must fit in JSON.

        Each result is kept under the notebook's key, so that a stopped run resumes.
        """
        unsaved = self._history.unless_as_saved()
        results = []
        for item in tqdm(list(items), f"{self.dataset.name}: {title}", leave=False, position=0):
            path = self.kept / "checkpoints" / f"{digest(self._saved_key, title, item)}.json"
            if not (unsaved or read_kept(path)):
                write_json(path, {"result": work(item)})
            results.append(work(item) if unsaved else read_kept(path)["result"])
        return results

    def save_table(self, name: str, table: pd.DataFrame) -> Image | None:
        """Save this data set's rows of the result table `name`, and return their figure.

        The files in figures/ also hold the other rows whose key matches. `ulcbm run` draws those
        at its end.
        """
        unsaved = self._history.unless_as_saved()
        rows = table.assign(dataset=self.dataset.name)[["dataset", *table]]
        rows = rows.assign(**captions(self), code=self._notebooks.label(self.stage, unsaved))
        self._tables[name] = rows
        tables.write_rows(self.results, name, self.stage, rows, key=self._key(), data=self._data)
        if not self._under_command:
            self._figures.write(name, rows if unsaved else self._figures.gathered(name))
        return figures.preview(name, rows) if len(rows) else None

    def additions(self, name: str) -> Image:
        """The second figure of a saved table, with our controls and additions."""
        return figures.preview(name, self._tables[name], additions=True)

    def save_figure(self, name: str, figure: Figure) -> Image | None:
        """Save a figure that shows the data set's pictures. It stays out of `figures/`."""
        if self.stored:
            print(f"{self.dataset.name} has no pictures or phrases to show.")
            return None
        about = pd.DataFrame([{"dataset": self.spec.title, **captions(self)}])
        figures.write_figure(caption(figure, about), self.folder / "pictures" / name)
        return figures.as_image(figure)

    def show_birds(self, *names: str) -> None:
        """From generated pictures, run this notebook on `birds` too, and show those tables."""
        if not (self._by_hand and self.spec.generator and "birds" in self.settings.datasets):
            print("This cell shows birds when you run the notebook on scenes by hand.")
            return
        if problem := stored.obstacle("birds", self.settings):
            print(problem)
            return
        notebooks = SavedNotebooks(NOTEBOOKS)  # which may have been saved since the first cell
        if self._history.has_unsaved_edits():
            print("You ran cells that are not saved. These figures are of the saved notebook.")
        source = resources.source_of("birds", self.settings, None)
        birds = resources.load_dataset("birds", source)
        data = inputs.fingerprint(paper_of(self.stage), birds, self.settings, source)
        keys = Keys(notebooks, self.settings, Results(self._root / "birds"), data)
        catch_up([*needed_by(self.stage, "birds"), self.stage], keys, self._parameters)
        for name in names:
            display(figures.preview(name, tables.gather(name, [keys])))

    def _key(self) -> str:
        """The results of unsaved cells get a key that no notebook has."""
        unsaved = self._history.unless_as_saved()
        return digest(self._saved_key, unsaved) if unsaved else self._saved_key

    def _renew_figures(self) -> None:
        if self._by_hand:
            stages = PAPERS[paper_of(self.stage)]
            names = {name for stage in stages for name in self.results.tables_of(stage)}
            self._figures.renew(sorted(names - self._tables.keys()))
