import warnings

import matplotlib.pyplot as plt
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from ulcbm_lib.plots import style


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
