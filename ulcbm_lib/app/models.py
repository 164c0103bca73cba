"""Storing a model in one file, and opening a file of any format."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from ulcbm_lib.method.class_sets import class_sets
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.classes import ClassLayer
from ulcbm_lib.method.located.maps import Maps, Weights, boxes_of, pooled
from ulcbm_lib.method.located.model import ConceptLayer, ConceptOutput, Located, NamedConcepts
from ulcbm_lib.method.located.novelty import NoveltyDetector, summary_of
from ulcbm_lib.method.located.on_part import on_part
from ulcbm_lib.older.located import config_of, named_concepts_of
from ulcbm_lib.older.models import older_model
from ulcbm_lib.pretrained.dino import Dino
from ulcbm_lib.pretrained.stored import dino_of
from ulcbm_lib.store.files import read_tensors, reading
from ulcbm_lib.store.layers import json_tensor
from ulcbm_lib.store.model import Box, Explanation, StoredModel
from ulcbm_lib.store.self_check import located_answers, require_unchanged

KINDS = {
    "located": "models:LocatedModel",
    "ulcbm": "paper_models:UlcbmModel",
    "probcbm": "paper_models:ProbcbmModel",
}


def _parted(stored: Mapping[str, Tensor]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    tensors = dict(stored)
    return json.loads(tensors.pop("about").numpy().tobytes()), tensors


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with reading(path):
        return _parted(read_tensors(path))


def open_model(path: Path) -> StoredModel:
    with reading(path):
        return model_from(read_tensors(path))


def model_from(stored: Mapping[str, Tensor]) -> StoredModel:
    about, tensors = _parted(stored)
    if older := older_model(about, tensors):
        return older
    with torch.random.fork_rng(devices=[]):
        model: StoredModel = resolve_name(f"ulcbm_lib.app.{KINDS[about['method']]}")(about, tensors)
    return model


def maps_in(tensors: Mapping[str, Tensor], name: str) -> Maps:
    return Maps(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def packed_located(
    model: Located, unused: Maps, under: Maps, novelty: NoveltyDetector, dino: Dino, **about: Any
) -> dict[str, Tensor]:
    """All that its file holds. `unused` has the struck maps, and `under` is that of `Trained`."""
    about |= {
        "method": "located",
        "model": dino.weights.pinned,
        "revision": dino.weights.revision,
        "precision": "float32" if dino.dtype == torch.float32 else "auto",
        "config": asdict(model.concepts.config),
        "limit": novelty.limit,
    }
    others = {
        "references": novelty.references,
        "self_check": located_answers(model, novelty),
        "about": json_tensor(about),
    }
    maps = unused.state_dict(prefix="struck.") | under.state_dict(prefix="under.")
    return model.state_dict() | maps | others


class Encoded(NamedTuple):
    output: ConceptOutput  # of one image, without a dimension for the images
    unfamiliar: bool
    elsewhere: list[int]  # the found concepts that are seen, but not on their usual part


class LocatedModel:
    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        def named(name: str) -> NamedConcepts:
            part, colours, palette = (
                tensors[f"{name}.{k}"] for k in ("part", "colours", "palette")
            )
            maps = maps_in(tensors, f"{name}.maps")
            reader = Weights(tensors[f"{name}.reader.weight"], tensors[f"{name}.reader.bias"])
            return named_concepts_of(about)(maps, part, reader, colours, palette)

        config = config_of(about)
        found = maps_in(tensors, "concepts.found")
        second = named("concepts.calibrated") if "concepts.calibrated.part" in tensors else None
        self.model = Located(
            ConceptLayer(
                named("concepts.named"), found, config, second, tensors["concepts.threshold"]
            ),
            ClassLayer(tensors["classes.weight"], tensors["classes.bias"], config.sharpness),
        )
        self.under = maps_in(tensors, "under") if "under.bias" in tensors else found[:0]
        self.about = about
        self.novelty = NoveltyDetector(tensors["references"], about["limit"])
        now = located_answers(self.model, self.novelty)
        require_unchanged(tensors["self_check"], now, "notebooks/located/model.ipynb")

    encoder = cached_property(lambda self: dino_of(self.about))

    def encode(self, images: list[Image.Image]) -> list[Any]:
        return self.read(self.encoder.patches(images))

    def read(self, patches: Tensor) -> list[Any]:
        output = self.model.concepts(patches)
        unfamiliar = self.novelty.flags(summary_of(patches)).tolist()
        first = output.probability.shape[1] - len(self.under)
        astray = ~on_part(output.logits[:, first:], self.under(cells_of(patches)))
        astray &= output.probability[:, first:] >= 0.5
        elsewhere = [(first + row.nonzero()[:, 0]).tolist() for row in astray]
        return list(map(Encoded, map(ConceptOutput, *output), unfamiliar, elsewhere))

    def explain(self, encoded: Encoded, known: Tensor) -> Explanation:
        probability = encoded.output.probability.where(known < 0, known)[None]
        unsure = encoded.output.uncertainty * (known < 0)
        layer = self.model.classes
        classes = layer(probability).softmax(dim=1)
        return Explanation(
            classes[0],
            class_sets(classes, self.about["set_threshold"])[0],
            float(self.model.class_uncertainty(unsure)),
            torch.stack([probability[0], unsure, layer.contributions(probability)[0]], dim=1),
            encoded.unfamiliar,
            layer.support(probability)[0],
            encoded.elsewhere,
        )

    def boxes(self, encoded: Encoded) -> list[list[Box]]:
        """Of each concept whose part is seen. Concepts of one part share them."""
        config = self.model.concepts.config
        (maps, rows) = encoded.output.logits.unique(dim=0, return_inverse=True)
        shown = (pooled(maps[None], config.top_cells)[0] >= 0).tolist()
        boxes = [boxes_of(own, config) if yes else [] for own, yes in zip(maps, shown, strict=True)]
        return [boxes[row] for row in rows]
