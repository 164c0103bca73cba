"""A user's image file, read as a viewer shows it."""

import io
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    IMAGELENGTH,
    IMAGEWIDTH,
    PHOTOMETRIC_INTERPRETATION,
    PLANAR_CONFIGURATION,
    ImageFileDirectory_v2,
    TiffImageFile,
)

from ulcbm_lib.data import limits
from ulcbm_lib.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM", "JPEG2000")
SIDE = 1536  # the most that any model reads, so a batch's memory does not depend on the files
RGB = 2  # among the photometric interpretations of TIFF
SIGNATURE = b"ulcbm predict"  # the comment in an explained picture
TURNS = {  # what sets a photo upright, by its EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_limit_lock = threading.RLock()

pillow_heif.register_heif_opener()


class Unreadable(InputError):
    """A file that holds no whole image. A run skips it."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read the image {path}: {reason}.")
        self.reason = reason


def check_header(path: Path) -> None:
    """Raise if it is too large, or is not to be learnt from."""
    with _opened(path) as image:
        if image.info.get("comment") == SIGNATURE:
            raise Unreadable(path, "ulcbm predict drew it")


def read_photo(path: Path) -> Image.Image:
    with _opened(path) as image:
        image.draft(None, (SIDE, SIDE))
        deep = image.mode in ("RGB", "RGBA") and _has_16_bits(image)
        return as_shown(_deep_colour(path, image) if deep else image)


def upright_size(path: Path, photo: Image.Image) -> tuple[int, int]:
    """Of the file that was read as `photo`, before it was scaled down."""
    with _opened(path) as image:
        short, long = sorted(image.size)
    return (long, short) if photo.width > photo.height else (short, long)


def upright(image: Image.Image) -> Image.Image:
    """A copy. Pillow's `exif_transpose` rewrites the other tags too, and fails at an odd one."""
    image.load()  # which turns a TIFF
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image.copy() if turn is None else image.transpose(turn)


def as_shown(image: Image.Image) -> Image.Image:
    """Upright, in sRGB, on white where it is transparent, and at most `SIDE` pixels a side."""
    image = upright(image)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bits(np.asarray(image)))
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


def _has_16_bits(image: Image.Image) -> bool:
    if isinstance(image, TiffImageFile):
        return 16 in image.tag_v2.get(BITSPERSAMPLE, ())
    return isinstance(image, PngImageFile) and ";16" in str(image.tile[0].args)


def _deep_colour(path: Path, image: Image.Image) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, where a 12-bit camera leaves little."""
    import imagecodecs

    decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode
    values = decode(path.read_bytes())
    if values.shape[-1] > 4:  # stored a channel at a time
        values = np.moveaxis(values, 0, -1)
    colours = values[..., :3] if values.shape[-1] > 2 else values[..., 0]
    shown = Image.fromarray(_eight_bits(colours))
    if image.mode == "RGBA":
        shown.putalpha(Image.fromarray((values[..., -1] // 257).astype(np.uint8)))
    shown.info = {"icc_profile": image.info.get("icc_profile")}
    shown.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return shown


def _eight_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Deep values have no agreed white, so it is found from this image alone.

    In a 16-bit file it is the top of the fewest bits, an even number, that hold the values. Floats
    have it at 1 if they reach a quarter of that. Otherwise the largest value is white. Black is 0,
    unless values are negative or all close to the largest, as temperatures are. The brightest and
    darkest pixel in 10,000 have no say, since a sensor has stuck ones.
    """
    finite = values[np.isfinite(values)]
    if not finite.size:
        return np.zeros(values.shape, np.uint8)
    low, high = map(float, np.quantile(finite, [1e-4, 1 - 1e-4], method="nearest"))
    if high == low:
        low = float(finite.min())
        high = float(finite.max())
    black = 0.0
    white = high or 1
    if low < high and not 0 <= low <= 0.75 * high:
        black = low
        white = high
    elif values.dtype.itemsize == 2:
        white = next(4**bits - 1 for bits in range(1, 9) if 4**bits > high)
    elif 0.25 <= high <= 1:
        white = 1
    scaled = (np.nan_to_num(values.astype(np.float32), nan=black) - black) / (white - black)
    return np.asarray((255 * scaled.clip(0, 1)).round(), np.uint8)


def _open(path: Path, too_large: InputError) -> Image.Image:
    """Pillow does not know colour TIFFs of floats."""
    try:
        return Image.open(path, formats=[kind for kind in FORMATS if kind in Image.OPEN])
    except UnidentifiedImageError:
        with path.open("rb") as file:
            if file.read(4) not in (b"II*\0", b"MM\0*"):
                raise
    import imagecodecs

    with path.open("rb") as file:
        tags = ImageFileDirectory_v2(file.read(8))
        file.seek(tags.next)
        tags.load(file)
    if tags.get(PHOTOMETRIC_INTERPRETATION) != RGB:
        raise UnidentifiedImageError
    if tags[IMAGEWIDTH] * tags[IMAGELENGTH] > limits.PIXELS:
        raise too_large
    values = imagecodecs.tiff_decode(path.read_bytes())
    values = np.moveaxis(values, 0, -1) if tags.get(PLANAR_CONFIGURATION) == 2 else values
    return Image.fromarray(_eight_bits(values[..., :3]))


@contextmanager
def _our_limit() -> Iterator[int | None]:
    """Pillow's limit on pixels, which it yields, belongs to all threads. So they take turns."""
    with _limit_lock:
        pillows = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = limits.PIXELS
        try:
            yield pillows
        finally:
            Image.MAX_IMAGE_PIXELS = pillows


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = InputError(
        f"{path} is above the limit of {limits.PIXELS:,} pixels and {limits.IMAGE_BYTES:,} bytes "
        "for an image. Scale it down."
    )
    Image.init()
    try:
        if not path.is_file():
            raise Unreadable(path, "there is no such file")
        with _our_limit() as pillows:
            image = _open(path, too_large)
        pixels = image.width * image.height
        with image, _our_limit() if pillows and pixels > pillows else nullcontext():
            if pixels > limits.PIXELS or path.stat().st_size > limits.IMAGE_BYTES:
                raise too_large
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        reason = (
            "it is not JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC; convert it to one of them"
        )
        raise Unreadable(path, reason if path.stat().st_size else "the file is empty") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise Unreadable(
            path, getattr(error, "strerror", None) or "it is cut short or damaged"
        ) from error
