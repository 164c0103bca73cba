"""What every kind of stored model gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from PIL import Image
from torch import Tensor

Box = list[float]  # left, top, right and bottom, as shares of the image


class Explanation(NamedTuple):
    classes: Tensor  # their probabilities
    in_set: Tensor
    uncertainty: float
    concepts: Tensor  # [concepts, 3]: probability, uncertainty and contribution
    unfamiliar: bool | None
    support: Tensor | None = None  # by which the reasons are ranked, if not by the contributions
    elsewhere: Sequence[int] = ()  # the found concepts that do not lie on their usual part


class StoredModel(Protocol):
    """It encodes an image once, and can then explain it under many corrections."""

    about: dict[str, Any]
    encoder: Any

    def encode(self, images: list[Image.Image]) -> list[Any]: ...
    def explain(self, encoded: Any, known: Tensor) -> Explanation: ...
    def boxes(self, encoded: Any) -> list[list[Box]]: ...
