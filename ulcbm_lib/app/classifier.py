"""A finished run's model, for new images. It needs the encoder and one stored file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ulcbm_lib.app.arguments import find_model
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.photos import as_shown, read_photo
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import read_tensors, reading
from ulcbm_lib.method.class_sets import class_sets
from ulcbm_lib.method.prob_ulcbm import ProbULCBM, contributions
from ulcbm_lib.method.probcbm.base import Sizes
from ulcbm_lib.pretrained import ENCODERS
from ulcbm_lib.pretrained.backend import Encoder

ImageSource = str | PathLike[str] | Image.Image


@dataclass(frozen=True)
class Concept:
    name: str
    probability: float
    uncertainty: float  # the geometric mean of its embedding's variances; 0 if the caller set it
    contribution: float  # to the predicted class's log-probability


@dataclass(frozen=True)
class Prediction:
    class_name: str
    probability: float
    class_set: list[str]  # the likeliest first
    uncertainty: float
    concepts: list[Concept]  # the largest contribution first, of either sign
    probabilities: dict[str, float]  # of every class, the likeliest first


class Classifier:
    """`run` is a run's folder, or in a run of several data sets the folder of one."""

    def __init__(self, run: str | PathLike[str]) -> None:
        path = find_model(Path(run).expanduser())
        with reading(path), torch.random.fork_rng(devices=[]):
            tensors = read_tensors(path)
            self._about: dict[str, Any] = json.loads(tensors.pop("about").numpy().tobytes())
            self.class_names: list[str] = self._about["class_names"]
            self.concepts: list[str] = self._about["concepts"]
            self._model = ProbULCBM(len(tensors["embed.centre"]), Sizes(**self._about["sizes"]))
            self._model.load_state_dict(tensors)
        self._model.eval().requires_grad_(False)

    def predict(self, image: ImageSource, concepts: Mapping[str, bool] | None = None) -> Prediction:
        """Classify and explain one image. `concepts` sets some to present (True) or absent."""
        self._known(concepts or {})
        return self.explain(self.embed(image), concepts)

    def embed(self, image: ImageSource) -> Tensor:
        """The slow half of `predict`: [d]."""
        opened = (
            as_shown(image)
            if isinstance(image, Image.Image)
            else read_photo(Path(image).expanduser())
        )
        return self._encoder.images([opened])[0]

    def explain(self, embedding: Tensor, concepts: Mapping[str, bool] | None = None) -> Prediction:
        """The quick half of `predict`, for trying many corrections on one image."""
        model, known = self._model, self._known(concepts or {})
        code = model.encode(embedding[None])
        classes = model.class_log_probabilities(code, known).exp()
        in_set = class_sets(classes, self._about["set_threshold"])[0]
        ranked = classes[0].argsort(descending=True, stable=True).tolist()
        readings = (
            model.concept_probabilities(code).where(known < 0, known),
            model.concept_uncertainty(code) * (known < 0),
            contributions(model, code, known),
        )
        found = map(Concept, self.concepts, *(values[0].tolist() for values in readings))
        return Prediction(
            self.class_names[ranked[0]],
            float(classes[0, ranked[0]]),
            [self.class_names[index] for index in ranked if in_set[index]],
            float(model.class_uncertainty(code, known)),
            sorted(found, key=lambda concept: -abs(concept.contribution)),
            {self.class_names[index]: float(classes[0, index]) for index in ranked},
        )

    def explore(self, images: str | PathLike[str] | Sequence[str | PathLike[str]]) -> Any:
        """A widget for JupyterLab, on a folder of images or a list of files."""
        from ulcbm_lib.app.explorer import Explorer

        return Explorer(self, images).widget

    def _known(self, concepts: Mapping[str, bool]) -> Tensor:
        known = torch.full((1, len(self.concepts)), -1)
        for phrase, present in concepts.items():
            if (
                name := phrase if phrase in self.concepts else concept_text(phrase)
            ) not in self.concepts:
                raise InputError(
                    f"The model has no concept {phrase!r}. "
                    f"Did you mean {nearest(name, self.concepts)!r}?"
                )
            if present not in (True, False):
                raise InputError(f"{phrase!r} is set to {present!r}. Give True or False.")
            known[0, self.concepts.index(name)] = int(present)
        return known

    @cached_property
    def _encoder(self) -> Encoder:
        chosen = self._about["encoder"]
        kind: type[Encoder] = resolve_name(ENCODERS[chosen["backend"]])
        encoder = kind(chosen["model"], chosen["architecture"], "auto", self._about["precision"])
        if "config" not in self._about:  # format 1 learnt from the architecture's preprocessing
            encoder.config = None
        stored = self._about["revision"], self._about.get("config")
        if (encoder.weights.revision, encoder.config) != stored:
            raise InputError(
                f"The files in {chosen['model']} have changed since the run. Restore them, "
                "or repeat the run."
            )
        return encoder
