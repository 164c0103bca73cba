"""A photo with numbered boxes on it, and words below."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from ulcbm_lib.plots.style import families

COLOURS = ["#F0E442", "#56B4E9", "#E69F00", "#7FE0B0", "#F5A8D0"]
LINE = 24  # pixels


def scaled(photo: Image.Image, side: int) -> Image.Image:
    scale = side / max(photo.size)
    return photo.resize((max(1, round(photo.width * scale)), max(1, round(photo.height * scale))))


def with_boxes(
    photo: Image.Image, boxes: Sequence[Sequence[float] | None], side: int, numbered: bool = True
) -> Image.Image:
    """Boxes are shares of the photo. Concepts of one part share a box, with all their numbers."""
    image, numbers = scaled(photo, side), defaultdict(list)
    for number, given in enumerate(boxes, start=1):
        if given:
            numbers[tuple(given)].append(number)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    for box, sharing in numbers.items():
        corners = [share * (size - 1) for share, size in zip(box, image.size * 2, strict=True)]
        colour, text = COLOURS[(sharing[0] - 1) % len(COLOURS)], ",".join(map(str, sharing))
        pen.rectangle(corners, outline="black", width=3)
        pen.rectangle(corners, outline=colour, width=2)
        if numbered:
            left, top = corners[0], max(0, corners[1] - 16)
            pen.rectangle((left, top, left + font.getlength(text) + 5, top + 16), colour)
            pen.text((left + 3, top), text, "black", font)
    return image


def with_words(image: Image.Image, lines: Sequence[str], warning: str = "") -> Image.Image:
    """A `warning` stands above the picture."""
    lines, top = [part for line in lines for part in textwrap.wrap(line, 56)], 36 * bool(warning)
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


@cache
def _font_for(text: str) -> ImageFont.FreeTypeFont:
    paths = [
        font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families()
    ]
    best = max(
        paths,
        key=lambda p: sum(bool(font_manager.get_font(p).get_char_index(ord(c))) for c in text),
    )
    return ImageFont.truetype(str(best), 17)
