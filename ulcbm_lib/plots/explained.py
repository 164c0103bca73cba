"""A photo with numbered boxes on it, and words below."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from ulcbm_lib.plots.style import families

COLOURS = ["#F0E442", "#56B4E9", "#E69F00", "#7FE0B0", "#F5A8D0"]
LINE, LABEL, WARNING = 24, 16, 36  # their heights in pixels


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


def with_words(
    image: Image.Image,
    lines: Sequence[str],
    warning: str = "",
    beside: Mapping[int, Image.Image] | None = None,
) -> Image.Image:
    """A `warning` stands above the picture. `beside` has small pictures, by the line's number."""
    beside = beside or {}
    blocks = [textwrap.wrap(line, 48 if n in beside else 56) for n, line in enumerate(lines)]
    heights = [LINE * len(block) for block in blocks]
    for number, small in beside.items():
        heights[number] = max(heights[number], small.height + 4)
    top = WARNING if warning else 0
    page = Image.new(
        "RGB", (max(560, image.width), top + image.height + sum(heights) + 16), "white"
    )
    page.paste(image, ((page.width - image.width) // 2, top))
    pen = ImageDraw.Draw(page)
    if warning:
        pen.rectangle((0, 0, page.width, top), "#B34700")
        pen.text((10, 8), warning, "white", _font_for(warning))
    y = top + image.height + 8
    for number, (block, height) in enumerate(zip(blocks, heights, strict=True)):
        margin = (height - LINE * len(block)) // 2
        for row, line in enumerate(block):
            pen.text((10, y + margin + LINE * row), line, "black", _font_for(line))
        if number in beside:
            width = max(_font_for(line).getlength(line) for line in block)
            page.paste(beside[number], (round(width) + 20, y))
        y += height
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
