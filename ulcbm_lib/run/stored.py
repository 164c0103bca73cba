"""A data set whose models' outputs come with the package, in place of notebooks 01, 02 and 04."""

from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.birds import about, proposals_of
from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.run.records import Candidates, Detections, Pasted, Record
from ulcbm_lib.settings.schema import Settings, dotted
from ulcbm_lib.store.files import read_tensors

R = TypeVar("R", bound=Record)
MODELS = {"concepts", "filters", "encoder", "detector"}  # the settings that made the numbers


def obstacle(dataset: str, settings: Settings) -> str:
    """Why stored numbers cannot serve these settings, or nothing."""
    if not (path := spec_of(dataset).stored):
        return ""
    changed = [key for key, _, _ in settings.differences(about(path)["settings"])]
    if not changed:
        return ""
    return (
        f"{dataset} holds stored numbers, and has no pixels for another {changed[0]} than demo's. "
        "Use scenes or cub for that."
    )


def made_with(settings: Settings) -> dict[str, Any]:
    return dotted(settings.model_dump(include=MODELS))


class Outputs:
    """The file's rows for the images and classes of `dataset`. Embeddings are stored as halves."""

    def __init__(self, path: Path, dataset: Dataset) -> None:
        self.about = about(path)
        self.tensors = read_tensors(path)
        self.dataset = dataset
        self.path = path
        names = (name for name, _, _ in [*self.about["train"], *self.about["test"]])
        self.places = {name: row for row, name in enumerate(names)}
        setting, models = self.about["captions"]
        self.captions = f"{setting}, no pasting", models

    def embed(self, split: Split) -> Tensor:
        return self._unit("images")[self._rows(split)]

    def load(self, kind: type[R], labo_candidates: int | None) -> R:
        train = self.dataset.train
        count = len(self.dataset.class_names)
        texts = self._unit("texts")
        members = self.about["members"][:count]
        names = [f"concept {number}" for number in range(len(texts))]
        pools = [[names[index] for index in pool] for pool in members]
        sentences = [pool[:labo_candidates] for pool in self.about["labo_members"][:count]]
        boxes = self.tensors["boxes"][self._rows(train), : max(map(len, members))]
        records = (
            Candidates("", names, texts, pools, members, self._unit("labo_texts"), sentences),
            Detections(boxes, self.embed(train)),
            Pasted.none(texts),
        )
        return next(record for record in records if isinstance(record, kind))

    def proposal_scores(self) -> Tensor:
        """[images, largest pool, proposals]. Beyond an image's best few hundred they are -1."""
        best = read_tensors(proposals_of(self.path))
        rows = self._rows(self.dataset.train)
        width = max(map(len, self.about["members"][: len(self.dataset.class_names)]))
        chosen = best["slots"][rows, None] == torch.arange(width)[:, None]
        return best["scores"][rows, None].where(chosen, -1)

    def _rows(self, split: Split) -> list[int]:
        return [self.places[picture.name] for picture in split.pictures]

    def _unit(self, name: str) -> Tensor:
        return normalize(self.tensors[name].float(), dim=1)
