"""The encoder that a stored model was trained with."""

from pkgutil import resolve_name
from typing import Any

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import ENCODERS
from ulcbm_lib.pretrained.backend import Encoder
from ulcbm_lib.pretrained.dino import Dino


def dino_of(about: dict[str, Any], device: str = "auto") -> Dino:
    dino = Dino(about["model"], "", device, about["precision"])
    require_same(dino.weights.revision == about["revision"], about["model"])
    return dino


def encoder_of(about: dict[str, Any]) -> Encoder:
    chosen = about["encoder"]
    kind: type[Encoder] = resolve_name(ENCODERS[chosen["backend"]])
    encoder = kind(chosen["model"], chosen["architecture"], "auto", about["precision"])
    if "config" not in about:  # format 1 learnt from the architecture's preprocessing
        encoder.config = None
    stored = about["revision"], about.get("config")
    require_same((encoder.weights.revision, encoder.config) == stored, chosen["model"])
    return encoder


def require_same(same: bool, model: str) -> None:
    if not same:
        raise InputError(
            f"The files in {model} have changed since the run. Restore them, or repeat the run."
        )
