"""The interface of an image and text encoder."""

from typing import Protocol

from PIL import Image
from torch import Tensor


class Encoder(Protocol):
    """Maps images and phrases to unit vectors [n, d] of one space, in float32 on the CPU."""

    def images(self, images: list[Image.Image]) -> Tensor: ...

    def texts(self, texts: list[str]) -> Tensor: ...
