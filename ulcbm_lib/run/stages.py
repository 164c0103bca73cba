"""What each notebook leaves for the next, and whether that is still current."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from ulcbm_lib.data import spec_of
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import content_hash, digest, read_kept, read_tensors, write_json, write_tensors
from ulcbm_lib.run.settings import Settings, dotted
from ulcbm_lib.study.records import Record

R = TypeVar("R", bound=Record)

OF_LOCATED = (
    "subset seed precision detector located calibration_share training.steps training.min_steps "
    "training.batch_size training.learning_rate training.gamma_1"
)
# Each paper's notebooks in order, each with the settings that it is the first to read.
PAPERS = {
    "ulcbm": {
        "01_concepts": "subset concepts filters encoder precision baselines.labo_candidates",
        "02_grounding": "detector",
        "03_calibration": "seed trials calibration_share discriminability alpha baselines "
        "training.trials training.steps training.min_steps training.batch_size "
        "training.learning_rate",
        "04_augmentation": "augmentation",
        "05_training": "training set_coverage",
        "appendix/prob_ulcbm": "probcbm.trials",
        "appendix/backbone": "",
    },
    "probcbm": {
        "06_uncertainty": "subset seed precision probcbm set_coverage",
        "07_intervention": "",
        "appendix/trunks": "",
        "appendix/ablations": "",
    },
    "located": {  # none needs the results of another
        "located/model": "subset seed precision located",
        "located/labels": f"{OF_LOCATED} filters set_coverage",
        "located/evaluation": f"{OF_LOCATED} encoder alpha augmentation",
    },
}
STAGES = {stage: keys.split() for stages in PAPERS.values() for stage, keys in stages.items()}
WITHOUT_PIXELS = ("03_calibration", "05_training")
# Before format 4, a result named no code. These notebooks' results have not changed since, and may
# have cost hours or money. Those of the others are made again from them.
KEPT_FROM_FORMAT_3 = ("01_concepts", "02_grounding", "06_uncertainty")
# The code of format 4's notebook 06. Its models are kept too, and notebook 07 takes them.
FORMAT_4_UNCERTAINTY = "4ac9c18f89a3eb7ce5e61105a0a10082"


def paper_of(stage: str) -> str:
    return next(paper for paper, stages in PAPERS.items() if stage in stages)


def before(stage: str) -> list[str]:
    """The notebooks whose results it reads. None reads those of the appendix, or of `located`."""
    stages = list(PAPERS[paper_of(stage)])
    return [earlier for earlier in stages[: stages.index(stage)] if "/" not in earlier]


def runs_on(stage: str, dataset: str) -> bool:
    spec = spec_of(dataset)
    if stage == "located/labels" and spec.labels_are_classes:  # so none can be planted
        return False
    if stage == "appendix/backbone" and not spec.trains_backbone:
        return False
    return stage in WITHOUT_PIXELS if spec.stored else paper_of(stage) in spec.papers


def read_by(setting: str, stages: Iterable[str]) -> bool:
    return f"{setting}.".startswith(tuple(f"{key}." for stage in stages for key in STAGES[stage]))


def settings_of(stage: str, settings: Settings) -> dict[str, Any]:
    """The settings on which a stage's results depend."""
    stages = [*before(stage), stage]
    flat = dotted(settings.model_dump())
    return {key: value for key, value in flat.items() if read_by(key, stages)}


def changes_for(stage: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that only later notebooks read, which would inherit them ever after."""
    stages = [*before(stage), stage]
    return {k: v for k, v in changes.items() if read_by(k, stages) or not read_by(k, STAGES)}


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
        self, stage: str, values: Mapping[str, Any], settings: Settings, made_by: Mapping[str, Any]
    ) -> None:
        """`made_by` has the notebook's `changes`, and the keys of its `data` and its `code`."""
        tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
        others = {name: value for name, value in values.items() if name not in tensors}
        write_tensors(self.folder / f"{stage}.safetensors", tensors)
        record = {
            "settings": settings_of(stage, settings),
            **made_by,
            "upstream": self.upstream(stage),
            "digest": self._digest(stage, others),
            "values": others,
        }
        write_json(self.folder / f"{stage}.json", record)

    def check(self, stage: str, settings: Settings, data: str) -> None:
        """Stop at results of other settings or images. Only the user knows which are meant."""
        record = self.record(stage)
        for key, then, now in settings.differences(record.get("settings", {})):
            raise InputError(
                f"{stage}.ipynb ran with {key}={then}, and now it is {now}. "
                "Run that notebook again with the new value."
            )
        if record.get("data", data) != data:
            raise InputError(
                f"The images have changed since {stage}.ipynb ran. Run that notebook again."
            )

    def outdated(self, stage: str, settings: Settings, code: str) -> str:
        """Why a notebook has to run again, or nothing."""
        record, path = self.record(stage), self.folder / f"{stage}.json"
        if not record or record["digest"] != self._digest(stage, record["values"]):
            return "it has no results yet"
        of_format_3 = "code" not in record and stage in KEPT_FROM_FORMAT_3
        if of_format_3 or record.get("code") == FORMAT_4_UNCERTAINTY:
            record["code"] = code  # so that an edit from now on shows
            write_json(path, json.loads(path.read_bytes()) | {"code": code})
        if record.get("code") != code:
            return "other code made its results"
        if settings.differences(record["settings"]) or record["upstream"] != self.upstream(stage):
            return "what it reads has changed"
        return ""

    def load(self, kind: type[R]) -> R:
        tensors = read_tensors(self.folder / f"{kind.notebook}.safetensors")
        saved = self.record(kind.notebook)["values"] | tensors
        return kind(**{field.name: saved[field.name] for field in fields(kind)})

    def _digest(self, stage: str, others: Mapping[str, Any]) -> str | None:
        path = self.folder / f"{stage}.safetensors"
        return digest(others, content_hash(path.read_bytes())) if path.exists() else None
