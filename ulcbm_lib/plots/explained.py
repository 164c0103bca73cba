"""A photo with numbered boxes on it, and words below."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from ulcbm_lib.plots.style import families

COLOURS = ["#F0E442", "#56B4E9", "#E69F00", "#7FE0B0", "#F5A8D0"]
LINE, LABEL = 24, 16  # their heights in pixels


def scaled(photo: Image.Image, side: int) -> Image.Image:
    scale = side / max(photo.size)
    return photo.resize((max(1, round(photo.width * scale)), max(1, round(photo.height * scale))))


def with_boxes(
    photo: Image.Image,
    places: Sequence[Sequence[Sequence[float]]],
    side: int,
    numbered: bool = True,
) -> Image.Image:
    """Each concept's boxes, as shares of the photo. A shared box has all its concepts' numbers."""
    image = scaled(photo, side)
    numbers = defaultdict(list)
    for number, boxes in enumerate(places, start=1):
        for box in boxes:
            numbers[tuple(box)].append(number)
    pen = ImageDraw.Draw(image)
    font = ImageFont.load_default(14)
    labels: list[tuple[float, float, float, str, str]] = []  # left, top, right, text and colour
    for box, sharing in numbers.items():
        corners = [share * (size - 1) for share, size in zip(box, image.size * 2, strict=True)]
        colour = COLOURS[(sharing[0] - 1) % len(COLOURS)]
        text = ",".join(map(str, sharing))
        pen.rectangle(corners, outline="black", width=3)
        pen.rectangle(corners, outline=colour, width=2)
        width = font.getlength(text) + 5
        left = min(corners[0], image.width - width)
        top = max(0, corners[1] - LABEL)
        while any(x < left + width and left < r and abs(y - top) < LABEL for x, y, r, *_ in labels):
            top += LABEL
        labels.append((left, top, left + width, text, colour))
    for left, top, right, text, colour in labels * numbered:
        pen.rectangle((left, top, right, top + LABEL), colour)
        pen.text((left + 3, top), text, "black", font)
    return image


def crop(photo: Image.Image, box: Sequence[float], side: int) -> Image.Image:
    """A square around a box, with some of its surroundings."""
    left, top, right, bottom = (x * size for x, size in zip(box, photo.size * 2, strict=True))
    size = min(max(1.4 * max(right - left, bottom - top), min(photo.size) / 4), min(photo.size))
    x = min(max(0, (left + right - size) / 2), photo.width - size)
    y = min(max(0, (top + bottom - size) / 2), photo.height - size)
    return photo.crop((round(x), round(y), round(x + size), round(y + size))).resize((side, side))


def with_words(image: Image.Image, lines: Sequence[str], warning: str = "") -> Image.Image:
    """A `warning` stands above the picture."""
    lines = [part for line in lines for part in textwrap.wrap(line, 56)]
    top = 36 * bool(warning)
    page = Image.new(
        "RGB", (max(560, image.width), top + image.height + LINE * len(lines) + 16), "white"
    )
    page.paste(image, ((page.width - image.width) // 2, top))
    pen = ImageDraw.Draw(page)
    if warning:
        pen.rectangle((0, 0, page.width, top), "#B34700")
        pen.text((10, 8), warning, "white", _font_for(warning))
    for number, line in enumerate(lines):
        pen.text((10, top + image.height + 8 + LINE * number), line, "black", _font_for(line))
    return page


def _font_for(text: str) -> ImageFont.FreeTypeFont:
    paths = [
        font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families()
    ]
    best = max(
        paths,
        key=lambda p: sum(bool(font_manager.get_font(p).get_char_index(ord(c))) for c in text),
    )
    return _font(str(best))


@cache
def _font(path: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, 17)
