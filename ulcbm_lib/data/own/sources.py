"""The images that a caller gives a finished model: files, folders, Pillow images and arrays."""

import math
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from PIL import Image

from ulcbm_lib.data.own.layout import images_under, printable
from ulcbm_lib.data.own.paths import as_path
from ulcbm_lib.data.own.photos import as_shown, read_photo, upright, upright_size
from ulcbm_lib.errors import InputError

ImageSource = str | PathLike[str] | Image.Image | np.ndarray
Images = ImageSource | Iterable[ImageSource]


class Embedded(NamedTuple):
    """All that is slow to learn of an image."""

    photo: Image.Image
    size: tuple[int, int]  # upright, before it was scaled down to `photo`
    encoded: Any = None  # by the model

    def shares(self, boxes: Iterable[Sequence[int]]) -> list[list[float]]:
        return [[x / side for x, side in zip(box, self.size * 2, strict=True)] for box in boxes]

    def pixels(self, box: Sequence[float]) -> list[int]:
        left, top, right, bottom = (x * side for x, side in zip(box, self.size * 2, strict=True))
        return [int(left), int(top), math.ceil(right), math.ceil(bottom)]


def listed(images: Images) -> tuple[list[Any], list[ImageSource]]:
    """The images' names, and the images. One that is no file has its number as its name."""
    if isinstance(images, str | PathLike) and (folder := as_path(images, "images")).is_dir():
        files = images_under(folder)
        return [printable(file.relative_to(folder).as_posix()) for file in files], [*files]
    one = isinstance(images, str) or hasattr(images, "columns") or not isinstance(images, Iterable)
    one |= isinstance(images, np.ndarray) and (_is_one(images) or _has_channels_first(images))
    sources: list[Any] = [images] if one else list(cast(Iterable[Any], images))
    return [str(s) if isinstance(s, str | Path) else n for n, s in enumerate(sources)], sources


def _is_one(pixels: np.ndarray) -> bool:
    """Whether an array is one image, and not a stack of them."""
    return pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))


def _has_channels_first(pixels: np.ndarray) -> bool:
    """It could also be a stack of three or four grey images, which a list says more clearly."""
    return pixels.ndim == 3 and len(pixels) in (3, 4)


def _from_array(pixels: np.ndarray) -> Image.Image:
    top = 1 if pixels.dtype.kind in "bf" else 255
    if not (_is_one(pixels) and pixels.size and pixels.dtype.kind in "buif"):
        raise InputError(
            f"An array of the shape {pixels.shape} is no image. Give height, width, 3, in RGB, "
            "and several images as a list."
        )
    if not 0 <= pixels.min() <= pixels.max() <= top:
        raise InputError("An image's array holds integers from 0 to 255, or floats from 0 to 1.")
    whole = (pixels * (255 / top)).round().astype(np.uint8)
    return Image.fromarray(whole[..., 0] if whole.shape[2:] == (1,) else whole)


def opened(image: ImageSource) -> Embedded | InputError:
    try:
        image = _from_array(image) if isinstance(image, np.ndarray) else image
        if isinstance(image, Image.Image):
            return Embedded(as_shown(image), upright(image).size)
        photo = read_photo(path := as_path(image, "image"))
        return Embedded(photo, upright_size(path, photo))
    except InputError as error:
        return error
