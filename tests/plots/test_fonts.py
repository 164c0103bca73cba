import warnings

import matplotlib.pyplot as plt
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image, ImageFont

from ulcbm_lib.plots import style
from ulcbm_lib.plots.explained import with_words


def write_font(path, letter):
    names, builder = [".notdef", "letter"], FontBuilder(1000)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({ord(letter): "letter"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in names})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "One Letter", "styleName": "Regular"})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(path)


def test_a_font_of_the_system_draws_a_chinese_name(tmp_path, monkeypatch):
    write_font(tmp_path / "a.ttf", "猫")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "a.ttf")])
    monkeypatch.setattr(style, "families", style.families.__wrapped__)
    figure = style.styled(lambda: plt.figure().text(0, 0, "猫 cat").figure)()
    with warnings.catch_warnings(action="error"):
        figure.savefig(tmp_path / "a.png")
    assert figure.texts[0].get_fontfamily() == ["DejaVu Sans", "One Letter"]


def test_the_words_under_many_pictures_load_one_font(monkeypatch):
    """Each loaded font holds a third of a megabyte, and no two pictures have the same words."""
    loaded, load = [], ImageFont.truetype
    monkeypatch.setattr(ImageFont, "truetype", lambda *font: loaded.append(font) or load(*font))
    for number in range(20):
        with_words(Image.new("RGB", (8, 8)), [f"red head, 0.{number}"])
    assert len(loaded) <= 1
