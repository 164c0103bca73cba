"""One look for all figures: a colour and a marker for each method, and a caption on the setting."""

import functools
import textwrap
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, ParamSpec

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib import font_manager
from matplotlib.figure import Figure

P = ParamSpec("P")


class Look(NamedTuple):
    title: str
    colour: str
    marker: str


# Okabe and Ito's colours and Tol's: both work without colour vision.
METHODS = {
    "ulcbm": Look("ULCBM", "#0072B2", "o"),
    "ulcbm-no-aug": Look("ULCBM, no aug.", "#56B4E9", "s"),
    "ulcbm-verified": Look("ULCBM, verified", "#5E3C99", "h"),
    "ulcbm-verified-no-aug": Look("ULCBM, verified, no aug.", "#B2ABD2", "p"),
    "prob-ulcbm": Look("Prob-ULCBM", "#8C510A", "*"),
    "vlg-cbm": Look("VLG-CBM", "#E69F00", "^"),
    "labo": Look("LaBo", "#009E73", "v"),
    "linear-probe": Look("Linear probe", "#555555", "P"),
    "no-detector": Look("No detector", "#CC79A7", "D"),
    "random-concepts": Look("Random concepts", "#AAAAAA", "X"),
    "class-only": Look("Class only", "#777777", "x"),
    "located": Look("Located (ours)", "#332288", "*"),
    "supervised": Look("Supervised", "#88CCEE", "d"),
    "probcbm": Look("ProbCBM", "#D55E00", "o"),
    "probcbm-no-sampling": Look("ProbCBM, no sampling", "#EE9966", "s"),
    "probcbm-deterministic": Look("ProbCBM, deterministic", "#F4CCAA", "D"),
    "cbm": Look("CBM", "#004488", "^"),
    "cbm-mc-dropout": Look("CBM, MC dropout", "#6699CC", "v"),
    "cem": Look("CEM", "#117733", "P"),
    "always-absent": Look("Always absent", "#CCCCCC", "X"),
}
OTHERS = ["#332288", "#44AA99", "#882255", "#999933", "#88CCEE", "#CC6677", "#117733"]
MARKERS = "os^DvPX"
LOSSES = {
    "dis": "Discriminability",
    "dis_printed": "Discriminability as printed",
    "dis_per_box": "Discriminability, once a box",
    "cov": "Coverage",
    "div": "Diversity",
    "false_presence": "False presence",
}
OUR_LOSSES = ["dis_printed", "dis_per_box", "false_presence"]  # not in ULCBM's Figure 1
STRONG, WEAK, WARNING = "#332288", "#BBBBBB", "#D55E00"
SCRIPTS = "猫鸟鳥あ한कอ"  # a letter of each; Chinese has two ways of writing
UNASSIGNED = 0x378  # only a font of placeholders has this one
# Where the system has no font for a script, figures draw a box for each letter.
warnings.filterwarnings(
    "ignore", "Glyph .* missing from font|Matplotlib currently does not support"
)


@functools.cache
def families() -> list[str]:
    """DejaVu Sans, and then a font of the system for each script that it lacks."""
    names, lacking = ["DejaVu Sans"], set(map(ord, SCRIPTS))
    for path in sorted(font_manager.findSystemFonts(), key=lambda p: ("sans" not in p.lower(), p)):
        with suppress(OSError, RuntimeError):  # a font that matplotlib cannot use
            font = font_manager.get_font(path)
            found = set(filter(font.get_char_index, lacking))
            if found and not font.get_char_index(UNASSIGNED) and "Bold" not in font.style_name:
                font_manager.fontManager.addfont(path)  # its own list may be older than the font
                names.append(font.family_name)
                lacking -= found
    return names


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the project's style. Dollar signs stay text, and a notebook shows the figure once."""

    @functools.wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        style: Any = {
            **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], ".15"),
            **dict.fromkeys(["axes.grid", "axes.axisbelow", "patch.force_edgecolor"], True),
            **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
            "axes.edgecolor": ".8",
            "patch.edgecolor": "white",
            "lines.solid_capstyle": "round",
            "font.size": 10,
            "font.family": families(),
            "axes.titlesize": 10.5,
            "grid.color": "#E6E6E6",
            "legend.frameon": False,
            "text.parse_math": False,
        }
        with plt.rc_context(style):
            figure = draw(*args, **kwargs)
        plt.close(figure)
        return figure

    return wrapper


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, Any]:
    """A figure of the usual width, and its axes as a [rows, columns] array."""
    width = 11 if columns > 1 else 7.5
    return plt.subplots(
        rows, columns, figsize=(width, height), squeeze=False, layout="constrained", **options
    )


def by_dataset(table: pd.DataFrame) -> list[tuple[Look, pd.DataFrame]]:
    groups = enumerate(table.groupby("dataset", sort=False))
    return [(_other(str(title), number), rows) for number, (title, rows) in groups]


def look_of(method: str) -> Look:
    return METHODS.get(method) or _other(method, zlib.crc32(method.encode()))


def _other(title: str, number: int) -> Look:
    return Look(title, OTHERS[number % len(OTHERS)], MARKERS[number % len(MARKERS)])


def methods_in(table: pd.DataFrame) -> list[str]:
    found = list(table["method"].unique())
    return [method for method in dict.fromkeys([*METHODS, *found]) if method in found]


def over_trials(table: pd.DataFrame) -> str:
    if "trial" not in table:
        return ""
    each = table.groupby(list(table.columns.intersection(["dataset", "method"])))["trial"].nunique()
    count = " to ".join(map(str, sorted({each.min(), each.max()})))
    return f"Mean and standard deviation over {count} trials" if count != "1" else "One trial"


def legend(figure: Figure, table: pd.DataFrame) -> None:
    """One legend for all panels, above them."""
    pairs = (zip(*axis.get_legend_handles_labels(), strict=True) for axis in figure.axes)
    handles = {label: handle for found in pairs for handle, label in found}
    figure.legend(
        handles.values(),
        handles.keys(),
        loc="outside upper center",
        ncols=6 if figure.get_figwidth() > 10 else 3,
        title=over_trials(table),
    )


def caption(figure: Figure, table: pd.DataFrame) -> None:
    """Name the data and the models under the figure, from the columns `subset` and `models`."""
    width, height = figure.get_size_inches()
    notes = [
        f"{look.title}: {subset}."
        for look, rows in by_dataset(table)
        for subset in rows["subset"].unique()
    ]
    lines = [
        line
        for note in [*notes, *table["models"].unique()]
        for line in textwrap.wrap(note, int(width * 16.5))
    ]
    figure.set_size_inches(width, height + 0.14 * len(lines))
    figure.supxlabel(
        "\n".join(lines),
        x=0.01,
        ha="left",
        fontsize=8,
        fontfamily=families(),
        color="#555555",
        parse_math=False,
    )
