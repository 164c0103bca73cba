"""The interface of an image and text encoder."""

from typing import Protocol

from PIL import Image
from torch import Tensor


class Encoder(Protocol):
    """Maps images and phrases to unit vectors [n, d] of one space, in float32 on the CPU."""

    def images(self, images: list[Image.Image]) -> Tensor: ...

    def regions(self, images: list[Image.Image], boxes: list[Tensor]) -> Tensor:
        """One vector for each of each image's boxes [n, 4], whose sides are shares of its own."""
        ...

    def texts(self, texts: list[str]) -> Tensor: ...
