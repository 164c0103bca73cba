"""The two kinds of stored model, behind one face: look at images once, and explain them often."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import pandas as pd
import torch
from PIL import Image
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.files import read_tensors, reading, write_tensors
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.located.familiar import Familiar, summary_of
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.model import Located, Reader, Sighting
from ulcbm_lib.pretrained import ENCODERS
from ulcbm_lib.pretrained.backend import Encoder
from ulcbm_lib.pretrained.dino import Dino


class Reading(NamedTuple):
    classes: Tensor  # their probabilities
    uncertainty: float
    concepts: Tensor  # [concepts, 3]: probability, uncertainty and contribution
    boxes: Tensor  # [concepts, 4], as shares of the image, or NaN
    unfamiliar: bool | None


def open_model(path: Path) -> "LocatedModel | ProbModel":
    with reading(path), torch.random.fork_rng(devices=[]):
        tensors = read_tensors(path)
        about = json.loads(tensors.pop("about").numpy().tobytes())
        return (LocatedModel if about.get("method") == "located" else ProbModel)(about, tensors)


def store_located(
    path: Path, model: Located, familiar: Familiar, dino: Dino, about: Mapping[str, Any]
) -> None:
    nested = asdict(model) | {"familiar": asdict(familiar)}
    flat = pd.json_normalize(nested).to_dict("records")[0]
    tensors = {str(name): value for name, value in flat.items() if isinstance(value, Tensor)}
    about = {
        "method": "located",
        "model": dino.weights.pinned,
        "revision": dino.weights.revision,
        "precision": "float32" if dino.dtype == torch.float32 else "auto",
        "threshold": model.threshold,
        "limit": familiar.limit,
        **about,
    }
    text = torch.frombuffer(bytearray(json.dumps(about).encode()), dtype=torch.uint8)
    write_tensors(path, tensors | {"about": text})


class LocatedModel:
    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        def linear(name: str) -> Linear:
            return Linear(tensors[f"{name}.weight"], tensors[f"{name}.bias"])

        def reader(name: str) -> Reader:
            part, *rest = (tensors[f"{name}.{own}"] for own in ("part", "masks", "needed", "trust"))
            return Reader(part, linear(f"{name}.layer"), *rest)

        maps = Maps(linear("maps.hidden"), linear("maps.out"))
        guard = reader("guard") if "guard.part" in tensors else None
        self.model = Located(maps, reader("reader"), linear("head"), guard, about["threshold"])
        self.about, self.familiar = about, Familiar(tensors["familiar.references"], about["limit"])

    def look(self, images: list[Image.Image]) -> list[Any]:
        return self.read(self.encoder.patches(images))

    def read(self, patches: Tensor) -> list[Any]:
        sightings = map(Sighting, *(own.split(1) for own in self.model.read_batch(patches)))
        return list(zip(sightings, self.familiar.flags(summary_of(patches)).tolist(), strict=True))

    def explain(self, look: tuple[Sighting, bool], known: Tensor) -> Reading:
        model, seen = self.model, look[0].corrected(known)
        concepts = torch.cat([seen.probability, seen.uncertainty, model.contributions(seen)]).T
        uncertainty = float(model.class_uncertainty(seen))
        return Reading(model.probabilities(seen)[0], uncertainty, concepts, seen.boxes[0], look[1])

    @cached_property
    def encoder(self) -> Dino:
        dino = Dino(self.about["model"], "", "auto", self.about["precision"])
        _require_same(dino.weights.revision == self.about["revision"], self.about["model"])
        return dino


class ProbModel:
    """`prob-ulcbm`, which notebook 05 stores. It has no boxes, and no test of familiarity."""

    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        from ulcbm_lib.method.prob_ulcbm import ProbULCBM
        from ulcbm_lib.method.probcbm.base import Sizes

        self.about = about
        self.model = ProbULCBM(len(tensors["embed.centre"]), Sizes(**about["sizes"]))
        self.model.load_state_dict(tensors)
        self.model.eval().requires_grad_(False)

    def look(self, images: list[Image.Image]) -> list[Any]:
        return list(self.encoder.images(images).split(1))

    def explain(self, look: Tensor, known: Tensor) -> Reading:
        from ulcbm_lib.method.prob_ulcbm import contributions

        model, code = self.model, self.model.encode(look)
        concepts = [
            model.concept_probabilities(code).where(known < 0, known),
            model.concept_uncertainty(code) * (known < 0),
            contributions(model, code, known),
        ]
        classes = model.class_log_probabilities(code, known).exp()[0]
        uncertainty, nowhere = (
            model.class_uncertainty(code, known),
            torch.full((known.shape[1], 4), torch.nan),
        )
        return Reading(classes, float(uncertainty), torch.cat(concepts).T, nowhere, None)

    @cached_property
    def encoder(self) -> Encoder:
        chosen = self.about["encoder"]
        kind: type[Encoder] = resolve_name(ENCODERS[chosen["backend"]])
        encoder = kind(chosen["model"], chosen["architecture"], "auto", self.about["precision"])
        if "config" not in self.about:  # format 1 learnt from the architecture's preprocessing
            encoder.config = None
        stored = self.about["revision"], self.about.get("config")
        _require_same((encoder.weights.revision, encoder.config) == stored, chosen["model"])
        return encoder


def _require_same(same: bool, model: str) -> None:
    if not same:
        raise InputError(
            f"The files in {model} have changed since the run. Restore them, or repeat the run."
        )
