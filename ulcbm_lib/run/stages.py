"""What each notebook leaves for the next, and whether that is still current."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from ulcbm_lib.data import spec_of
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import digest, read_kept, read_tensors, write_json, write_tensors
from ulcbm_lib.run.settings import Settings, dotted
from ulcbm_lib.study.records import Record

R = TypeVar("R", bound=Record)

OF_LOCATED = "subset seed precision detector located trials calibration_share training"
# Each paper's notebooks in order, each with the settings that it is the first to read.
PAPERS = {
    "ulcbm": {
        "01_concepts": "subset concepts filters encoder precision baselines.labo_candidates",
        "02_grounding": "detector",
        "03_calibration": "seed trials calibration_share control discriminability alpha baselines "
        "scorer checked training.steps training.min_steps training.batch_size "
        "training.learning_rate training.folds",
        "04_augmentation": "augmentation training.trials",
        "05_training": "training set_coverage",
        "appendix/audit": "",
        "appendix/prob_ulcbm": "probcbm.trials",
        "appendix/speed": "",
    },
    "probcbm": {
        "06_uncertainty": "subset seed precision probcbm set_coverage",
        "07_intervention": "",
        "appendix/ablations": "",
    },
    "located": {  # neither needs the other
        "appendix/concept_truth": f"{OF_LOCATED} encoder alpha augmentation",
        "appendix/located": f"{OF_LOCATED} filters set_coverage",
    },
}
AUDIT = ("appendix/audit", "appendix/prob_ulcbm")
SPEED = "appendix/speed"
WITHOUT_PIXELS = ("03_calibration", "05_training")
STAGES = {stage: keys.split() for stages in PAPERS.values() for stage, keys in stages.items()}


def paper_of(stage: str) -> str:
    return next(paper for paper, stages in PAPERS.items() if stage in stages)


def before(stage: str) -> list[str]:
    stages = [stage] if paper_of(stage) == "located" else list(PAPERS[paper_of(stage)])
    return stages[: stages.index("04_augmentation" if stage == SPEED else stage)]


def runs_on(stage: str, dataset: str) -> bool:
    if (spec := spec_of(dataset)).stored:
        return stage in WITHOUT_PIXELS
    return spec.audited if stage in (*AUDIT, SPEED) else paper_of(stage) in spec.papers


def read_by(setting: str, stages: Iterable[str]) -> bool:
    return f"{setting}.".startswith(tuple(f"{key}." for stage in stages for key in STAGES[stage]))


def settings_of(stage: str, settings: Settings) -> dict[str, Any]:
    """The settings on which a stage's results depend."""
    stages = [*before(stage), stage]
    flat = dotted(settings.model_dump())
    return {key: value for key, value in flat.items() if read_by(key, stages)}


class Stages:
    """The saved results of one data set: NOTEBOOK.json and NOTEBOOK.safetensors in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def record(self, stage: str) -> dict[str, Any]:
        """What was saved beside the tensors; empty if the notebook has not run."""
        return read_kept(self.folder / f"{stage}.json")

    def upstream(self, stage: str) -> dict[str, str | None]:
        return {name: self.record(name).get("digest") for name in before(stage)}

    def save(
        self,
        stage: str,
        values: Mapping[str, Any],
        settings: Settings,
        changes: Mapping[str, Any],
        data: str,
    ) -> None:
        tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
        others = {name: value for name, value in values.items() if name not in tensors}
        write_tensors(self.folder / f"{stage}.safetensors", tensors)
        record = {
            "settings": settings_of(stage, settings),
            "changes": changes,
            "data": data,
            "upstream": self.upstream(stage),
            "digest": self._digest(stage, others),
            "values": others,
        }
        write_json(self.folder / f"{stage}.json", record)

    def check(self, stage: str, settings: Settings, data: str) -> None:
        """Stop, and name the notebook, unless its results are there and current."""
        record = self.record(stage)
        if not record or record["digest"] != self._digest(stage, record["values"]):
            raise InputError(
                f"{self.folder} has no finished results of {stage}.ipynb. Run that notebook first."
            )
        for key, then, now in settings.differences(record["settings"]):
            raise InputError(
                f"{stage}.ipynb ran with {key}={then}, and now it is {now}. "
                "Run that notebook again with the new value."
            )
        if record["data"] != data:
            raise InputError(
                f"The images have changed since {stage}.ipynb ran. Run that notebook again."
            )
        if record["upstream"] != self.upstream(stage):
            raise InputError(
                f"An earlier result has changed since {stage}.ipynb ran. Run that notebook again."
            )

    def load(self, kind: type[R]) -> R:
        tensors = read_tensors(self.folder / f"{kind.notebook}.safetensors")
        saved = self.record(kind.notebook)["values"] | tensors
        return kind(**{field.name: saved[field.name] for field in fields(kind)})

    def _digest(self, stage: str, others: Mapping[str, Any]) -> str | None:
        path = self.folder / f"{stage}.safetensors"
        return (
            digest(others, hashlib.sha256(path.read_bytes()).hexdigest()) if path.exists() else None
        )
