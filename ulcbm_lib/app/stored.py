"""What every kind of stored model gives, and the encoder that it needs."""

from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from PIL import Image
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import ENCODERS
from ulcbm_lib.pretrained.backend import Encoder
from ulcbm_lib.pretrained.dino import Dino

Box = list[float]  # left, top, right and bottom, as shares of the image


class Explanation(NamedTuple):
    classes: Tensor  # their probabilities
    in_set: Tensor
    uncertainty: float
    concepts: Tensor  # [concepts, 3]: probability, uncertainty and contribution
    unfamiliar: bool | None
    support: Tensor | None = None  # by which the reasons are ranked, if not by the contributions


class StoredModel(Protocol):
    """It encodes an image once, and can then explain it under many corrections."""

    about: dict[str, Any]
    encoder: Any

    def encode(self, images: list[Image.Image]) -> list[Any]: ...
    def explain(self, encoded: Any, known: Tensor) -> Explanation: ...
    def boxes(self, encoded: Any) -> list[list[Box]]: ...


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
