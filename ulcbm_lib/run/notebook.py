"""`Run`: a notebook's handle on its settings, data, models and folder."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import pandas as pd
from matplotlib.figure import Figure
from tqdm import tqdm

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.schedule import Schedule
from ulcbm_lib.plots.style import caption
from ulcbm_lib.pretrained.hub import pick_device, pick_dtype
from ulcbm_lib.run import captions, figures, inputs
from ulcbm_lib.run.answers import CachedLanguageModel
from ulcbm_lib.run.files import digest, read_kept, write_json
from ulcbm_lib.run.models import CachedDetector, CachedEncoder
from ulcbm_lib.run.out import claim, refuse_foreign, refuse_foreign_results
from ulcbm_lib.run.places import SETTINGS, SPLIT, UNFINISHED, cache_root
from ulcbm_lib.run.profile import dotted, load_settings
from ulcbm_lib.run.stages import STAGES, Stages, before, datasets_of, paper_of, settings_of

T = TypeVar("T")
# Where the system has no font for a script, figures draw a box for each letter.
warnings.filterwarnings(
    "ignore", "Glyph .* missing from font|Matplotlib currently does not support"
)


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
        self.data = Path(data).expanduser() if data else None
        refuse_foreign(self.out)
        self._code = os.environ.get("ULCBM_CODE")  # a hash of the code, which `ulcbm run` sets
        self._root = self.out / UNFINISHED if os.environ.get("ULCBM_UNFINISHED") else self.out
        self.folder, self.kept = self._root / dataset, self.out / dataset
        if self._root != self.out:
            profile = str(self._root / SETTINGS)
        self._stages = Stages(self.folder)
        inherited: dict[str, Any] = {}
        for earlier in before(stage):
            inherited |= self._stages.record(earlier).get("changes", {})
        self.settings = load_settings(profile, inherited | self.changes)
        fitting = [name for name in self.settings.datasets if name in datasets_of(stage)]
        if dataset not in fitting:
            raise InputError(
                f"This profile has no data set '{dataset}' for {stage}.ipynb. "
                f"Choose from [{', '.join(fitting)}], or change the setting datasets."
            )
        self.device = pick_device(self.settings.device)
        self.dataset = inputs.load_dataset(dataset, self.settings, self.data, self.out)
        self._fingerprint = self.dataset.fingerprint()
        for earlier in before(stage):
            self._stages.check(earlier, self.settings, self._fingerprint)
        claim(self.out)

    @cached_property
    def encoder(self) -> CachedEncoder:
        return CachedEncoder(self.settings, cache_root())

    @cached_property
    def detector(self) -> CachedDetector:
        return CachedDetector(
            self.settings, self.settings.of(self.dataset.name).detector_size, cache_root()
        )

    @cached_property
    def language_model(self) -> CachedLanguageModel:
        return CachedLanguageModel(self.settings, cache_root())

    def schedule(self, trial: int) -> Schedule:
        training = self.settings.training
        seed = int(digest(self.settings.seed, trial)[:8], 16)
        enough = max(training.min_steps or training.steps, len(self.dataset.train) // 2)
        steps, dtype = min(training.steps, enough), pick_dtype(self.settings.precision, self.device)
        return Schedule(
            steps, training.batch_size, training.learning_rate, seed, self.device, dtype
        )

    def load(self, stage: str) -> SimpleNamespace:
        """What an earlier notebook saved, by name."""
        return self._stages.load(stage)

    def save(self, **values: Any) -> None:
        """Leave tensors, and values that JSON can hold, for the later notebooks."""
        if self.dataset.name == "own":
            write_json(self.folder / SPLIT, {"sides": dict(self.dataset.sides)})
        self._stages.save(self.stage, values, self.settings, self.changes, self._fingerprint)

    def each(self, title: str, items: Iterable[T], work: Callable[[T], Any]) -> list[Any]:
        """`work(item)` for each item, with a progress bar. The results must fit in JSON.

        Under `ulcbm run` each result is kept, and a killed run resumes. In JupyterLab nothing is
        kept, since any cell may have been edited.
        """
        settings, upstream = (
            settings_of(self.stage, self.settings),
            self._stages.upstream(self.stage),
        )
        state = (self._code, settings, upstream, self._fingerprint)
        results = []
        for item in tqdm(list(items), desc=title, leave=False, position=0):
            path = self.kept / "checkpoints" / f"{digest(state, title, item)}.json"
            if self._code and not read_kept(path):
                write_json(path, {"result": work(item)})
            results.append(read_kept(path)["result"] if self._code else work(item))
        return results

    def publish(self, name: str, table: pd.DataFrame) -> Figure:
        """Add this data set's rows to the result table `name`, and draw and save its figure.

        The table also holds the rows of the run's other data sets and notebooks, if they ran with
        the same settings.
        """

        def path(dataset: str, stage: str) -> Path:
            return self._root / dataset / "tables" / f"{name}.{Path(stage).name}.json"

        current = {stage: digest(settings_of(stage, self.settings)) for stage in STAGES}
        own = {"settings": current[self.stage], "rows": self._captioned(table).to_dict("records")}
        write_json(path(self.dataset.name, self.stage), own)
        rows: list[dict[str, Any]] = []
        for dataset, stage in product(self.settings.datasets, STAGES):
            part = read_kept(path(dataset, stage))
            rows += part["rows"] if part.get("settings") == current[stage] else []
        refuse_foreign_results(self._root / "figures", [name])
        return figures.save(name, pd.DataFrame(rows), self._root / "figures")

    def keep(self, name: str, figure: Figure) -> Figure:
        """Save a figure that shows the data set's pictures. It stays out of `figures/`."""
        caption(figure, self._captioned(pd.DataFrame(index=[0])))
        figures.write_figure(figure, self.folder / "pictures" / name)
        return figure

    def _captioned(self, table: pd.DataFrame) -> pd.DataFrame:
        """Name the data subset and the models in every row."""
        dataset = self.dataset
        if paper_of(self.stage) == "ulcbm":
            source = self._stages.record("01_concepts")["values"]["source"]
            subset, models = captions.ulcbm(dataset, self.settings, source, self.stage)
        else:
            subset, models = captions.probcbm(dataset, self.settings)
        return table.assign(dataset=dataset.name, subset=subset, models=models)[
            ["dataset", *table, "subset", "models"]
        ]
