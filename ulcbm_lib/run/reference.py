"""What `bench` takes from the notebooks: a data set's pools, and the results of our baselines.

The notebooks run in the cache's folder when their results are first needed. Those on the stored
birds come with the package, and `python -m tools.birds_baselines` makes them.
"""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.data import DATASETS, spec_of
from ulcbm_lib.data.images import Split
from ulcbm_lib.data.spec import Truth
from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.out import claim
from ulcbm_lib.run import inputs, stored
from ulcbm_lib.run.catching_up import catch_up
from ulcbm_lib.run.keys import Keys
from ulcbm_lib.run.records import Candidates, Scored
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.saved import SavedNotebooks
from ulcbm_lib.run.stages import needed_by
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import read_tensors
from ulcbm_lib.store.paths import NOTEBOOKS, cache_root

NECS = [5, 10, 15, 20, 25, 30]  # over which VLG-CBM's authors take their mean accuracy
BASELINES = ["ulcbm", "vlg-cbm", "labo", "no-detector", "random-concepts"]
PROFILE = "cpu"
CHANGES = {"training.nec": NECS, "training.trials": 5}


def baselines_file(stored_numbers: Path) -> Path:
    return stored_numbers.with_stem(f"{stored_numbers.stem}_baselines")


class Reference:
    def __init__(self, name: str, data: Path | None) -> None:
        names = [one for one in DATASETS if "ulcbm" in spec_of(one).papers and one != "own"]
        if name not in names:
            raise InputError(f"bench has no data set {name!r}. Choose from {', '.join(names)}.")
        if data and not data.is_dir():
            raise InputError(f"{data} is not a folder. Mend the path, or leave it out to download.")
        self.spec = spec_of(name)
        self.changes = CHANGES | {"datasets": name}
        self.settings = load_settings(PROFILE, self.changes)
        self.source = resources.source_of(name, self.settings, data)
        self.dataset = resources.load_dataset(name, self.source)
        self.stored = self.spec.stored and stored.Outputs(self.spec.stored, self.dataset)

    def embed(self, split: Split) -> Tensor:
        if self.stored:
            return self.stored.embed(split)
        return resources.encoder(self.settings).images(split.pictures)

    def texts(self, phrases: Sequence[str]) -> Tensor:
        return resources.encoder(self.settings).texts(phrases)

    @cached_property
    def truth(self) -> Truth | None:
        return self.spec.truth(self.dataset, self.source) if self.spec.truth else None

    @cached_property
    def known(self) -> Tensor:
        """People's answers on the test images."""
        assert self.truth
        return torch.tensor(self.truth.of(self.dataset.test).known)

    def candidates(self) -> Candidates:
        if self.stored:
            return self.stored.load(Candidates, None)
        return self._results_up_to(Candidates.notebook).load(Candidates)

    def baselines(self) -> pd.DataFrame:
        """Notebook 05's rows at each NEC."""
        if not self.spec.stored:
            return self.train_baselines()
        tensors = read_tensors(baselines_file(self.spec.stored))
        return Scored(json.loads(tensors["rows"].numpy().tobytes()), tensors["resampled"]).table()

    def train_baselines(self) -> pd.DataFrame:
        table = self._results_up_to(Scored.notebook).load(Scored).table()
        wanted = table["method"].isin(BASELINES) & table["measure"].isin(["accuracy", "cca"])
        return table[wanted & (table["nec"] > 0)]

    def _results_up_to(self, stage: str) -> Results:
        name = self.dataset.name
        out = cache_root() / "bench"
        data = self.source.data and str(self.source.data.resolve())
        fingerprint = inputs.fingerprint("ulcbm", self.dataset, self.settings, self.source)
        keys = Keys(SavedNotebooks(NOTEBOOKS), self.settings, Results(out / name), fingerprint)
        parameters = {"profile": PROFILE, "data": data, "out": str(out), "changes": self.changes}
        claim(out)
        catch_up([*needed_by(stage, name), stage], keys, parameters)
        return keys.results
