import re
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

from ulcbm_lib.data.own.photos import SIDE, Unreadable, check_header, read_photo
from ulcbm_lib.errors import InputError

RED, GREY, WHITE = (200, 40, 40), (100, 100, 100), (255, 255, 255)


def halves(left, right=WHITE, size=(64, 32)):
    image = Image.new("RGB", size, right)
    image.paste(left, (0, 0, size[0] // 2, size[1]))
    return image


def transparent(mode):
    image = halves(RED, "black").convert("RGBA")
    image.paste((0, 0, 0, 0), (32, 0, 64, 32))
    return image.convert(mode)


def deep(kind, white):
    return Image.fromarray((np.asarray(halves(GREY).convert("L")) / 255 * white).astype(kind))


def assert_shows(path, left):
    image = read_photo(path)
    assert (image.mode, image.size) == ("RGB", (64, 32))
    np.testing.assert_allclose(
        [image.getpixel((8, 8)), image.getpixel((56, 8))], [left, WHITE], atol=6
    )


@pytest.mark.parametrize(
    ("name", "image", "left"),
    [
        *[(name, halves(RED), RED) for name in ("a.JPG", "a.webp", "a.tif", "a.bmp", "a.gif")],
        ("a.heic", halves(RED), RED),
        ("grey.jpg", halves(GREY).convert("L"), GREY),
        ("cmyk.jpg", halves(RED).convert("CMYK"), RED),
        ("palette.png", halves(RED).quantize(), RED),
        ("alpha.png", transparent("RGBA"), RED),
        ("palette_alpha.png", transparent("P"), RED),
        ("grey_alpha.png", transparent("LA"), (88, 88, 88)),
        ("16.png", deep(np.uint16, 65535), GREY),
        ("16.tif", deep(">u2", 65535), GREY),
        ("12.tif", deep(np.uint16, 255 * 16), GREY),
        ("10.png", deep(np.uint16, 1023), GREY),
        *[("float.tif", deep(np.float32, peak), GREY) for peak in (1, 0.02, 255, 1e6)],
    ],
)
def test_a_file_is_read_as_a_viewer_shows_it(tmp_path, name, image, left):
    image.save(tmp_path / name)
    assert_shows((tmp_path / name).rename(tmp_path / "no extension"), left)


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
@pytest.mark.parametrize("factor", [16, 257])
def test_deep_colour_is_never_black(tmp_path, encode, factor):
    (tmp_path / "a").write_bytes(encode(np.asarray(halves(RED)).astype(np.uint16) * factor))
    assert_shows(tmp_path / "a", RED)


def test_a_stuck_pixel_does_not_darken_the_picture(tmp_path):
    values = np.asarray(deep(np.uint16, 4095).resize((640, 320), Image.Resampling.NEAREST)).copy()
    values[0, 0] = 65535
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert read_photo(tmp_path / "a.tif").getpixel((80, 80)) == GREY


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_a_turned_photo_is_upright(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    halves(RED).rotate(90, expand=True).save(tmp_path / name, exif=exif)
    assert_shows(tmp_path / name, RED)


def test_a_colour_profile_is_applied_and_a_broken_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    halves(RED[::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    halves(RED).save(tmp_path / "b.png", icc_profile=b"nonsense")
    assert_shows(tmp_path / "a.png", RED)
    assert_shows(tmp_path / "b.png", RED)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_large_photo_is_shrunk_and_never_cropped(tmp_path, name):
    halves(RED, size=(4 * SIDE, SIDE)).save(tmp_path / name)
    assert read_photo(tmp_path / name).size == (SIDE, SIDE // 4)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.bmp"])
def test_half_a_file_is_unreadable(tmp_path, name):
    path = tmp_path / name
    Image.effect_noise((200, 200), 50).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(Unreadable):
        read_photo(path)


@pytest.mark.parametrize(("content", "reason"), [(b"", "empty"), (b"%PDF-1.7", "convert it")])
def test_the_reason_is_given(tmp_path, content, reason):
    (tmp_path / "a.heic").write_bytes(content)
    with pytest.raises(Unreadable, match=reason):
        read_photo(tmp_path / "a.heic")


@pytest.mark.parametrize(("side", "refused"), [(14_200, False), (17_000, True), (99_000, True)])
def test_the_pixel_limit_needs_only_the_header(tmp_path, side, refused):
    path = tmp_path / "a.png"
    halves(RED).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    if refused:
        with pytest.raises(InputError, match="limit of 260,000,000 pixels"):
            check_header(path)
    else:
        check_header(path)


@pytest.mark.parametrize("planar", [False, True])
def test_a_colour_tiff_of_floats(tmp_path, planar):
    values = np.tile(np.float32([1, 0.5, 0]), (6, 8, 1))
    stored = np.moveaxis(values, -1, 0).copy() if planar else values
    content = imagecodecs.tiff_encode(stored, photometric="rgb", planarconfig=1 + planar)
    (tmp_path / "a.tif").write_bytes(content)
    photo = read_photo(tmp_path / "a.tif")
    assert (photo.size, photo.getpixel((0, 0))) == ((8, 6), (255, 128, 0))


def test_a_rotated_photo_with_a_mistyped_tag_is_upright(tmp_path):
    """Its altitude, which is an unsigned fraction, is stored as a signed one."""
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[6] = 7.5
    unsigned = struct.pack(">HHL", 6, 5, 1)
    content = exif.tobytes().replace(unsigned, struct.pack(">HHL", 6, 10, 1))
    content = content.replace(struct.pack(">LL", 15, 2), struct.pack(">ll", -15, 2))
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", exif=content)
    assert Image.open(tmp_path / "a.jpg").getexif().get_ifd(0x8825)[6] == -7.5
    assert read_photo(tmp_path / "a.jpg").size == (20, 40)


def test_reading_in_threads_leaves_the_callers_warnings_and_limit_alone(tmp_path):
    Image.effect_noise((600, 600), 50).save(tmp_path / "a.jpg")
    before = list(warnings.filters), Image.MAX_IMAGE_PIXELS
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(read_photo, [tmp_path / "a.jpg"] * 100))
    assert (warnings.filters, Image.MAX_IMAGE_PIXELS) == before


def test_the_manuals_recipe_for_onnx_gives_the_same_pixels_or_stops(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "predicting.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(import io.*?)```", page, re.DOTALL)[1], names)
    colours = np.random.default_rng(0).integers(256, size=(9, 12, 3), dtype=np.uint8)
    photo = Image.fromarray(colours).resize((3300, 3100))
    turned = Image.Exif()
    turned[0x0112] = 6
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
    photo.save(tmp_path / "large.jpg", exif=turned, icc_profile=swapped)
    Image.fromarray(colours).convert("L").save(tmp_path / "grey.png")
    for name in "large.jpg", "grey.png":
        assert np.array_equal(names["pixels_of"](tmp_path / name), read_photo(tmp_path / name))
    Image.new("RGBA", (9, 9)).save(tmp_path / "clear.png")
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(colours.astype(np.uint16) * 16))
    imagecodecs.imwrite(tmp_path / "deep.tif", colours.astype(np.uint16) * 16)
    for name in "clear.png", "deep.png", "deep.tif":
        with pytest.raises(ValueError, match="8 bits"):
            names["pixels_of"](tmp_path / name)
