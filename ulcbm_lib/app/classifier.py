"""A finished run's model, for new images. It needs the encoder and one stored file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from PIL import Image, ImageOps
from tqdm import tqdm

from ulcbm_lib.app.arguments import as_path, find_model
from ulcbm_lib.app.models import open_model
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.photos import as_shown, read_photo, upright_size
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import reading
from ulcbm_lib.method.class_sets import class_sets
from ulcbm_lib.pretrained.passes import decoded

ImageSource = str | PathLike[str] | Image.Image
REASONS, BATCH = 5, 8
UNFAMILIAR = "Unfamiliar: like none of the classes"


@dataclass(frozen=True)
class Concept:
    name: str
    probability: float
    uncertainty: float  # 0 if the caller set it
    contribution: float  # to the predicted class's log-probability
    box: list[int] | None  # left, top, right and bottom, in the upright photo's pixels


@dataclass(frozen=True)
class Prediction:
    class_name: str
    probability: float
    class_set: list[str]  # the likeliest first
    uncertainty: float
    concepts: list[Concept]  # the largest contribution first, of either sign
    probabilities: dict[str, float]  # of every class, the likeliest first
    unfamiliar: bool | None  # None if the model has no such test

    @property
    def reasons(self) -> list[Concept]:
        """The weightiest of the concepts that are seen, and that speak for the class."""
        return [c for c in self.concepts if c.probability >= 0.5 and c.contribution > 0][:REASONS]


class Look(NamedTuple):
    """All that is slow to learn of an image."""

    photo: Image.Image
    size: tuple[int, int]  # upright, before it was scaled down to `photo`
    seen: Any

    def shares(self, box: Sequence[int] | None) -> list[float] | None:
        return [x / side for x, side in zip(box, self.size * 2, strict=True)] if box else None


class Classifier:
    """`run` is a run's folder, or in a run of several data sets the folder of one."""

    def __init__(self, run: str | PathLike[str]) -> None:
        self.path = find_model(as_path(run, "run"))
        self.model = open_model(self.path)
        with reading(self.path):
            self.class_names: list[str] = self.model.about["class_names"]
            self.concepts: list[str] = self.model.about["concepts"]
        self.unverified: list[str] = self.model.about.get("unverified", [])
        self.trained_on = set(self.model.about.get("trained_on", ()))  # values of `Picture.mark`
        self.hashes: list[str] = self.model.about.get("hashes", [])  # and of `Glance.hash`

    def predict(self, image: ImageSource, concepts: Mapping[str, bool] | None = None) -> Prediction:
        """Classify and explain one image. `concepts` sets some to present (True) or absent."""
        self._known(concepts or {})
        return self.explain(self.embed(image), concepts)

    def embed(self, image: ImageSource) -> Look:
        """The slow half of `predict`."""
        if isinstance(opened := _open(image), InputError):
            raise opened
        return opened._replace(seen=self.model.look([opened.photo])[0])

    def embed_all(self, images: Sequence[ImageSource]) -> Iterator[Look | InputError]:
        """`embed` in batches. An image that cannot be read gives its error, and the rest go on."""
        items: list[Any] = [(SimpleNamespace(open=partial(_open, image)), None) for image in images]
        with tqdm(total=len(items), desc="Predicting", delay=10, leave=False, disable=None) as bar:
            for found, _ in decoded(items, BATCH):
                batch: list[Any] = found
                photos = [one.photo for one in batch if isinstance(one, Look)]
                seen = iter(self.model.look(photos) if photos else ())
                bar.clear()
                for one in batch:
                    yield one._replace(seen=next(seen)) if isinstance(one, Look) else one
                bar.update(len(batch))

    def explain(self, look: Look, concepts: Mapping[str, bool] | None = None) -> Prediction:
        """The quick half of `predict`, for trying many corrections on one image."""
        read = self.model.explain(look.seen, self._known(concepts or {}))
        in_set = class_sets(read.classes[None], self.model.about["set_threshold"])[0]
        ranked = read.classes.argsort(descending=True, stable=True).tolist()
        boxes = [
            None if math.isnan(left) else [int(left), int(top), math.ceil(right), math.ceil(bottom)]
            for left, top, right, bottom in (read.boxes * torch.tensor(look.size * 2)).tolist()
        ]
        found = map(Concept, self.concepts, *read.concepts.T.tolist(), boxes)
        return Prediction(
            self.class_names[ranked[0]],
            float(read.classes[ranked[0]]),
            [self.class_names[index] for index in ranked if in_set[index]],
            read.uncertainty,
            sorted(found, key=lambda concept: -abs(concept.contribution)),
            {self.class_names[index]: float(read.classes[index]) for index in ranked},
            read.unfamiliar,
        )

    def explore(self, images: str | PathLike[str] | Sequence[str | PathLike[str]]) -> Any:
        """A widget for JupyterLab, on a folder of images or a list of files."""
        from ulcbm_lib.app.explorer import Explorer

        return Explorer(self, images).widget

    def _known(self, concepts: Mapping[str, bool]) -> torch.Tensor:
        known = torch.full((1, len(self.concepts)), -1)
        for phrase, present in concepts.items():
            name = phrase if phrase in self.concepts else concept_text(phrase)
            if name not in self.concepts:
                raise InputError(
                    f"The model has no concept {phrase!r}. "
                    f"Did you mean {nearest(name, self.concepts)!r}?"
                )
            if present not in (True, False):
                raise InputError(f"{phrase!r} is set to {present!r}. Give True or False.")
            known[0, self.concepts.index(name)] = int(present)
        return known


def _open(image: ImageSource) -> Look | InputError:
    if isinstance(image, Image.Image):
        return Look(as_shown(image), ImageOps.exif_transpose(image).size, None)
    try:
        photo = read_photo(path := as_path(image, "image"))
        return Look(photo, upright_size(path, photo), None)
    except InputError as error:
        return error
