"""A user's image file, read as a viewer shows it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from ulcbm_lib import limits
from ulcbm_lib.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM", "JPEG2000")
SIDE = 1536  # the most that any model reads, so a batch's memory does not depend on the files


class Unreadable(InputError):
    """A file that holds no whole image. A run skips it."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read the image {path}: {reason}.")
        self.reason = reason


def check_limits(path: Path) -> None:
    """Reads the header alone."""
    with _opened(path):
        pass


def read_photo(path: Path) -> Image.Image:
    with _opened(path) as image:
        image.draft(None, (SIDE, SIDE))
        return as_shown(image)


def as_shown(image: Image.Image) -> Image.Image:
    """Upright, in sRGB, on white where it is transparent, and at most `SIDE` pixels a side."""
    image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    image.thumbnail((SIDE, SIDE))
    opacity = image.getchannel("A") if image.mode == "RGBA" else None
    if profile:
        with suppress(ImageCms.PyCMSError):  # a viewer also ignores a profile that does not fit
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
    shown = Image.new("RGB", image.size, "white")
    shown.paste(image.convert("RGB"), mask=opacity)
    return shown


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip at 255. 32-bit values have no agreed white, so their largest is white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(min=0)
    white = 65535 if image.mode.startswith("I;16") else max(float(values.max()), 1)
    return Image.fromarray((values * (255 / white)).round().astype(np.uint8))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = InputError(
        f"{path} is above the limit of {limits.PIXELS:,} pixels and {limits.IMAGE_BYTES:,} bytes "
        "for an image. Scale it down."
    )
    Image.init()
    pillows, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, limits.PIXELS
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd metadata
            if not path.is_file():
                raise Unreadable(path, "there is no such file")
            with Image.open(
                path, formats=[kind for kind in FORMATS if kind in Image.OPEN]
            ) as image:
                pixels, size = image.width * image.height, path.stat().st_size
                if pixels > limits.PIXELS or size > limits.IMAGE_BYTES:
                    raise too_large
                yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        reason = "it is not JPEG, PNG, WebP, TIFF, BMP, GIF or AVIF; convert it to one of them"
        raise Unreadable(path, reason if path.stat().st_size else "the file is empty") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise Unreadable(
            path, getattr(error, "strerror", None) or "it is cut short or damaged"
        ) from error
    finally:
        Image.MAX_IMAGE_PIXELS = pillows
