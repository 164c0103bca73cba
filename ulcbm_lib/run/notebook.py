"""`Run`: a notebook's handle on its settings, data, models and folder."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import torch
from IPython.display import Image
from matplotlib.figure import Figure
from tqdm import tqdm

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Split
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import digest, read_kept, write_json
from ulcbm_lib.places import NOTEBOOKS, SETTINGS, SPLIT, UNFINISHED
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.pretrained.sight import Sight
from ulcbm_lib.run import figures, inputs, stored
from ulcbm_lib.run.captions import captions
from ulcbm_lib.run.export import export
from ulcbm_lib.run.out import claim, refuse_foreign, refuse_foreign_results
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.settings import dotted
from ulcbm_lib.run.stages import STAGES, WITHOUT_PIXELS, Stages, before, runs_on, settings_of
from ulcbm_lib.study.records import Record

T = TypeVar("T")
R = TypeVar("R", bound=Record)


class Run:
    """One notebook at work on one data set.

    The settings are the profile's, then the `changes` that earlier notebooks were last run with,
    then this notebook's own. Opening fails if an earlier notebook's results are missing or stale.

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
        _refresh_method()
        self._code = os.environ.get("ULCBM_CODE")  # a hash of the code, which `ulcbm run` sets
        self._root = self.out / UNFINISHED if os.environ.get("ULCBM_UNFINISHED") else self.out
        self.folder, self.kept = self._root / dataset, self.out / dataset
        if self._root != self.out:
            profile = str(self._root / SETTINGS)
        self.stages = Stages(self.folder)
        inherited: dict[str, Any] = {}
        for earlier in before(stage):
            inherited |= self.stages.record(earlier).get("changes", {})
        self.settings = load_settings(profile, inherited | self.changes)
        if dataset not in self.settings.datasets or not runs_on(stage, dataset):
            fitting = [name for name in self.settings.datasets if runs_on(stage, name)]
            raise InputError(
                f"This profile has no data set '{dataset}' for {stage}.ipynb. "
                f"Choose from [{', '.join(fitting)}], or change the setting datasets."
            )
        if problem := stored.obstacle(dataset, self.settings):
            raise InputError(problem)
        self.device, self.spec = pick_device(self.settings.device), spec_of(dataset)
        if self.device.type == "cuda":  # so that reruns agree, and float32 is not cut to 10 bits
            torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
        root = Path(data).expanduser() if data else None
        self.source = inputs.source_of(dataset, self.settings, root, self.out)
        self.dataset = inputs.load_dataset(dataset, self.source)
        self._fingerprint = self.dataset.fingerprint()
        self.stored = self.spec.stored and stored.Outputs(self.spec.stored, self.dataset)
        for earlier in before(stage):
            if runs_on(earlier, dataset):
                self._require(earlier, {"profile": profile, "data": data, "out": out})
        claim(self.out)

    def _require(self, earlier: str, parameters: Mapping[str, Any]) -> None:
        """Two notebooks open on stored numbers, so a reader has not run them on the pictures."""
        check = partial(self.stages.check, earlier, self.settings, self._fingerprint)
        try:
            check()
        except InputError:
            elsewhere = any(spec_of(name).stored for name in self.settings.datasets)
            if not (elsewhere and self.spec.generator and earlier in WITHOUT_PIXELS):
                raise
            from ulcbm_lib.run.runner import execute

            print(f"Running {earlier}.ipynb on {self.dataset.name} first.")
            changes = self.stages.record(earlier).get("changes", {})
            given = {**parameters, "dataset": self.dataset.name, "changes": changes}
            file = f"{earlier}.ipynb"
            execute(NOTEBOOKS / file, self.folder / file, given, unfinished=False)
            check()

    @cached_property
    def encoder(self) -> CachedEncoder:
        return inputs.encoder(self.settings)

    @cached_property
    def detector(self) -> CachedDetector:
        return inputs.detector(self.settings, self.source.subset.detector_size)

    @cached_property
    def sight(self) -> Sight:
        return inputs.sight(self.settings, self.source.subset.detector_size)

    @cached_property
    def language_model(self) -> Any:
        return inputs.language_model(self.settings)

    def embed(self, split: Split) -> torch.Tensor:
        """[images, d]"""
        return self.stored.embed(split) if self.stored else self.encoder.images(split.pictures)

    def checked_labels(self, pools: Sequence[Sequence[str]]) -> tuple[Any, Any]:
        """What is known of the training images' concepts, and which images a file has checked."""
        if self.settings.control == "paper" and not self.settings.checked:
            return None, None
        from ulcbm_lib.run.checked import checked_labels

        return checked_labels(self.dataset, self.settings, pools, self.out)

    def schedule(self, trial: int) -> Any:
        from ulcbm_lib.method.fitting import Schedule

        training, seed = self.settings.training, int(digest(self.settings.seed, trial)[:8], 16)
        enough = max(training.min_steps or training.steps, len(self.dataset.train) // 2)
        steps = min(training.steps, enough)
        return Schedule(steps, training.batch_size, training.learning_rate, seed, self.device)

    def workbench(self, **changes: object) -> Any:
        """For ProbCBM. `changes` override the data set's recipe."""
        first = self.folder / "06_uncertainty.json"
        old = self.stage == "07_intervention" and json.loads(first.read_bytes())["format"] == 1
        return inputs.workbench(
            self.dataset, self.settings, self.source, self.out, self.device, changes, old
        )

    def load(self, kind: type[R]) -> R:
        """What an earlier notebook saved."""
        if self.stored and kind.notebook not in WITHOUT_PIXELS:
            return self.stored.load(kind, self.settings.baselines.labo_candidates)
        return self.stages.load(kind)

    def save(self, record: Record | None = None, **more: Any) -> None:
        """Mark this notebook as run, and leave tensors, and values that JSON can hold."""
        if self.settings.images:
            write_json(self.folder / SPLIT, {"sides": dict(self.dataset.sides)})
        values = (vars(record) if record else {}) | more
        self.stages.save(self.stage, values, self.settings, self.changes, self._fingerprint)

    def each(self, title: str, items: Iterable[T], work: Callable[[T], Any]) -> list[Any]:
        """`work(item)` for each item, with a progress bar. Items and results must fit in JSON.

        Under `ulcbm run` each result is kept for this very code, and a killed run resumes. In
        JupyterLab nothing is kept, since any cell may have been edited.
        """
        settings = settings_of(self.stage, self.settings)
        state = (self._code, settings, self.stages.upstream(self.stage), self._fingerprint)
        results = []
        for item in tqdm(list(items), desc=title, leave=False, position=0):
            path = self.kept / "checkpoints" / f"{digest(state, title, item)}.json"
            if self._code and not read_kept(path):
                write_json(path, {"result": work(item)})
            results.append(read_kept(path)["result"] if self._code else work(item))
        return results

    def publish(self, name: str, table: pd.DataFrame) -> Figure | None:
        """Add this data set's rows to the result table `name`, and draw and save its figure.

        The table also holds the rows of the run's other data sets and notebooks, if they ran with
        the same settings. A table with no rows has no files.
        """

        def path(dataset: str, stage: str) -> Path:
            return self._root / dataset / "tables" / f"{name}.{Path(stage).name}.json"

        named = table.assign(dataset=self.dataset.name)[["dataset", *table]]
        own = named.assign(**captions(self)).to_dict("records")
        current = settings_of(self.stage, self.settings)
        write_json(path(self.dataset.name, self.stage), {"made_with": current, "rows": own})
        rows: list[dict[str, Any]] = []
        for dataset, stage in product(self.settings.datasets, STAGES):
            part, saved = read_kept(path(dataset, stage)), Stages(self._root / dataset)
            made_with = part.get("made_with") or saved.record(stage).get("settings")  # format 1
            if part and made_with and not self.settings.differences(made_with):
                rows += part["rows"]
        refuse_foreign_results(self._root / "figures", [name])
        return figures.save(name, pd.DataFrame(rows), self._root / "figures")

    def additions(self, name: str) -> Image:
        """The second figure of a published table, with our controls and additions."""
        return Image(filename=self._root / "figures" / f"{name}_additions.png")

    def keep(self, name: str, figure: Figure) -> Figure:
        """Save a figure that shows the data set's pictures. It stays out of `figures/`."""
        about = pd.DataFrame([{"dataset": self.spec.title, **captions(self)}])
        return figures.write_figure(figure, about, self.folder / "pictures" / name)


def _refresh_method() -> None:
    """Export the saved notebooks, and have a kernel's next import read them anew."""
    export()
    for name in [name for name in sys.modules if name.startswith("ulcbm_lib.method")]:
        del sys.modules[name]
