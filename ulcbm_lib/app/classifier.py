"""A finished run's model, for new images. It needs the encoder and one stored file."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageOps
from tqdm import tqdm

from ulcbm_lib.app.arguments import as_path, find_model
from ulcbm_lib.app.models import LocatedModel, open_model
from ulcbm_lib.app.prediction import Concept, Prediction
from ulcbm_lib.app.stored import Explanation
from ulcbm_lib.data.layout import images_under, printable
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.photos import as_shown, read_photo, upright_size
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import reading
from ulcbm_lib.method.located.cells import GRID
from ulcbm_lib.pretrained.passes import decoded

ImageSource = str | PathLike[str] | Image.Image | np.ndarray
Images = ImageSource | Iterable[ImageSource]
BATCH = 8


class Look(NamedTuple):
    """All that is slow to learn of an image."""

    photo: Image.Image
    size: tuple[int, int]  # upright, before it was scaled down to `photo`
    seen: Any

    def shares(self, boxes: Iterable[Sequence[int]]) -> list[list[float]]:
        return [[x / side for x, side in zip(box, self.size * 2, strict=True)] for box in boxes]

    def pixels(self, box: Sequence[float]) -> list[int]:
        left, top, right, bottom = (x * side for x, side in zip(box, self.size * 2, strict=True))
        return [int(left), int(top), math.ceil(right), math.ceil(bottom)]


class Classifier:
    """A stored model. `run` is a run's folder, or in a run of several data sets that of one."""

    def __init__(self, run: str | PathLike[str]) -> None:
        self.path = find_model(as_path(run, "run"))
        self.model = open_model(self.path)
        about = self.model.about
        with reading(self.path):
            self.class_names: list[str] = about["class_names"]
            self.concepts: list[str] = about["concepts"]
        ids = list(about.get("found", ()))
        self.found = dict(zip(self.concepts[::-1], ids[::-1], strict=False))  # each one's id
        self.unverified: list[str] = about.get("unverified", [])  # which only format 3 has
        self.trained_on = set(about.get("trained_on", ()))  # values of `Picture.mark`
        self.hashes: list[str] = about.get("hashes", [])  # and of `Glance.hash`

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
        said = self.model.explain(look.seen, self._known(concepts or {}))
        ranked = said.classes.argsort(descending=True, stable=True).tolist()
        found = []
        for name, numbers, places in zip(
            self.concepts, said.concepts.tolist(), self.model.boxes(look.seen), strict=True
        ):
            boxes = list(map(look.pixels, places))
            named = self.found.get(name) != name
            box = boxes[0] if boxes else None
            found.append(Concept(name, numbers[0], numbers[1], numbers[2], box, named, boxes))
        return Prediction(
            self.class_names[ranked[0]],
            float(said.classes[ranked[0]]),
            [self.class_names[index] for index in ranked if said.in_set[index]],
            said.uncertainty,
            sorted(found, key=lambda concept: -abs(concept.contribution)),
            {self.class_names[index]: float(said.classes[index]) for index in ranked},
            said.unfamiliar,
            self.class_names[ranked[1]] if isinstance(self.model, LocatedModel) else None,
        )

    def predict_proba(self, images: Images) -> pd.DataFrame:
        """Each class's probability, with a row for each image of a folder or a list."""
        index, each = self._explained(images)
        return pd.DataFrame([one.classes.tolist() for one in each], index, self.class_names)

    def transform(self, images: Images) -> pd.DataFrame:
        """Each concept's probability, with a row for each image of a folder or a list."""
        index, each = self._explained(images)
        return pd.DataFrame([one.concepts[:, 0].tolist() for one in each], index, self.concepts)

    @property
    def weights(self) -> pd.DataFrame:
        """The class layer: what a concept adds to a class's logit, from a sure no to a sure yes."""
        weight = self.located("weights").model.classes.weight
        return pd.DataFrame(weight.numpy().copy(), self.class_names, self.concepts)

    def heatmap(self, image: ImageSource, concept: str) -> np.ndarray:
        """A concept's map, or its part's, as probabilities in the upright photo's shape."""
        self.located("heatmap")
        column, look = self._column(concept), self.embed(image)
        cells = look.seen.output.logits[column].sigmoid().view(GRID, GRID).numpy()
        return np.array(Image.fromarray(cells).resize(look.size, Image.Resampling.BILINEAR))

    def explore(self, images: str | PathLike[str] | Sequence[str | PathLike[str]]) -> Any:
        """A widget for JupyterLab, on a folder of images or a list of files."""
        from ulcbm_lib.app.explorer import Explorer

        return Explorer(self, images).widget

    def _explained(self, images: Images) -> tuple[pd.Index, Iterator[Explanation]]:
        """A file's row has its name, and any other image's row its number."""
        if isinstance(images, str | PathLike) and (folder := as_path(images, "images")).is_dir():
            sources: list[Any] = images_under(folder)
            names: list[Any] = [printable(p.relative_to(folder).as_posix()) for p in sources]
        else:
            several = isinstance(images, Iterable) and not isinstance(images, str | pd.DataFrame)
            one = not several or (isinstance(images, np.ndarray) and _is_one(images))
            sources = [images] if one else list(cast(Iterable[Any], images))
            names = [str(s) if isinstance(s, str | Path) else n for n, s in enumerate(sources)]

        def explained(look: Look | InputError) -> Explanation:
            if isinstance(look, InputError):
                raise look
            return self.model.explain(look.seen, self._known({}))

        return pd.Index(names, name="image"), map(explained, self.embed_all(sources))

    def located(self, what: str) -> LocatedModel:
        """The model, if it is of the kind that `what` needs."""
        if not isinstance(self.model, LocatedModel):
            raise InputError(
                f"{what} needs a model that ulcbm run --images has trained in this release, and "
                f"{self.path} is of another kind. Repeat that run."
            )
        return self.model

    def _column(self, phrase: str) -> int:
        name = phrase if phrase in self.concepts else concept_text(phrase)
        if name not in self.concepts:
            raise InputError(
                f"The model has no concept {phrase!r}. "
                f"Did you mean {nearest(name, self.concepts)!r}?"
            )
        return self.concepts.index(name)

    def _known(self, concepts: Mapping[str, bool]) -> torch.Tensor:
        known = torch.full((len(self.concepts),), -1)
        for phrase, present in concepts.items():
            if present not in (True, False):
                raise InputError(f"{phrase!r} is set to {present!r}. Give True or False.")
            known[self._column(phrase)] = int(present)
        return known


def _is_one(pixels: np.ndarray) -> bool:
    """Whether an array is one image, and not a stack of them."""
    return pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))


def _from_array(pixels: np.ndarray) -> Image.Image:
    top = 1 if pixels.dtype.kind in "bf" else 255
    if not (_is_one(pixels) and pixels.size and pixels.dtype.kind in "buif"):
        raise InputError(
            f"An array of the shape {pixels.shape} is no image. Give height, width, 3."
        )
    if not 0 <= pixels.min() <= pixels.max() <= top:
        raise InputError("An image's array holds integers from 0 to 255, or floats from 0 to 1.")
    whole = (pixels * (255 / top)).round().astype(np.uint8)
    return Image.fromarray(whole[..., 0] if whole.shape[2:] == (1,) else whole)


def _open(image: ImageSource) -> Look | InputError:
    try:
        image = _from_array(image) if isinstance(image, np.ndarray) else image
        if isinstance(image, Image.Image):
            return Look(as_shown(image), ImageOps.exif_transpose(image).size, None)
        photo = read_photo(path := as_path(image, "image"))
        return Look(photo, upright_size(path, photo), None)
    except InputError as error:
        return error
