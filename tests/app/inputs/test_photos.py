import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

from ulcbm_lib.app.inputs.photos import SIDE, Unreadable, check_header, read_photo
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
