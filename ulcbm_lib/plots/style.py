"""One look for all figures: a colour and a marker for each method, and a caption on the setting."""

import functools
import string
import textwrap
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib import font_manager
from matplotlib.figure import Figure

P = ParamSpec("P")


class Style(NamedTuple):
    title: str
    colour: str
    marker: str


# Okabe and Ito's colours and Tol's: both work without colour vision.
METHODS = {
    "ulcbm": Style("ULCBM", "#0072B2", "o"),
    "ulcbm-no-aug": Style("ULCBM, no pasting", "#56B4E9", "s"),
    "ulcbm-sequential": Style("ULCBM, concepts first", "#003F63", "p"),
    "ulcbm-cutout": Style("ULCBM, with cutout", "#003F63", "h"),
    "prob-ulcbm": Style("Prob-ULCBM", "#8C510A", "*"),
    "vlg-cbm": Style("VLG-CBM", "#E69F00", "^"),
    "vlg-cbm-published": Style("VLG-CBM, at 0.15", "#F5D58A", "<"),
    "labo": Style("LaBo", "#009E73", "v"),
    "label-free-cbm": Style("Label-free CBM", "#661100", ">"),
    "linear-probe": Style("Linear probe", "#555555", "P"),
    "no-detector": Style("No detector", "#CC79A7", "D"),
    "random-concepts": Style("Random concepts", "#AAAAAA", "X"),
    "class-only": Style("Class only", "#777777", "x"),
    "located": Style("Located (ours)", "#332288", "*"),
    "supervised": Style("Supervised", "#88CCEE", "d"),
    "labels-alone": Style("Labels alone", "#44AA99", "p"),
    "probcbm": Style("ProbCBM", "#D55E00", "o"),
    "probcbm-no-sampling": Style("ProbCBM, no sampling", "#EE9966", "s"),
    "probcbm-deterministic": Style("ProbCBM, deterministic", "#F4CCAA", "D"),
    "cbm": Style("CBM", "#004488", "^"),
    "cbm-mc-dropout": Style("CBM, MC dropout", "#6699CC", "v"),
    "cem": Style("CEM", "#117733", "P"),
    "always-absent": Style("Always absent", "#CCCCCC", "X"),
}
OTHERS = ["#332288", "#44AA99", "#882255", "#999933", "#88CCEE", "#CC6677", "#117733"]
# For methods that a reader adds. None of the papers' methods has a colour like one of these.
ADDED = ["#882255", "#999933", "#000000", "#7744EE", "#EE3377", "#00CCCC"]
_added_styles: ContextVar[Mapping[str, Style]] = ContextVar("of the figure that is being drawn")
MARKERS = "os^DvPX"
LOSSES = {
    "dis_per_box": "Discriminability, every box counted",
    "dis_printed": "Discriminability as printed",
    "dis": "Discriminability, rescaled",
    "cov": "Coverage",
    "div": "Diversity",
}
MODELS = {  # a model's name on the Hub, and in words
    "owlvit-base-patch32": "OWL-ViT B/32",
    "resnet50_clip.openai": "CLIP RN50",
    "siglip-base-patch16-224": "SigLIP B/16",
    "dinov2-small": "DINOv2 small",
    "resnet18.tv_in1k": "ResNet-18 with torchvision's weights",
    "resnet18.a1_in1k": "ResNet-18 with timm's a1 weights",
}
JOURNAL_WIDTH = 8.5  # inches, at which a figure's text can be read on a page or in the README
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
    names = ["DejaVu Sans"]
    lacking = set(map(ord, SCRIPTS))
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
        tables = [given for given in args if isinstance(given, pd.DataFrame)]
        _added_styles.set(_styles_of(name for table in tables for name in table.get("method", ())))
        with plt.rc_context(style):
            figure = draw(*args, **kwargs)
        plt.close(figure)
        return figure

    return wrapper


def panels(
    rows: int, columns: int, height: float, width: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A figure of the usual width, and its axes as a [rows, columns] array."""
    width = width or (11 if columns > 1 else 7.5)
    return plt.subplots(
        rows, columns, figsize=(width, height), squeeze=False, layout="constrained", **options
    )


def lettered(figure: Figure) -> Figure:
    """Put a letter before each panel's title, so that a text can refer to it."""
    for letter, axis in zip(string.ascii_lowercase, figure.axes, strict=False):
        title = axis.get_title()
        axis.set_title("")
        axis.set_title(f"({letter}) {title}", loc="left")
    return figure


def by_dataset(table: pd.DataFrame) -> list[tuple[Style, pd.DataFrame]]:
    groups = enumerate(table.groupby("dataset", sort=False))
    return [(_other(str(title), number), rows) for number, (title, rows) in groups]


def style_of(method: str) -> Style:
    return METHODS.get(method) or _added_styles.get({}).get(method) or _styles_of([method])[method]


def _styles_of(methods: Iterable[str]) -> dict[str, Style]:
    """An added method's colour follows from its name, or is the next free one if that is taken."""
    styles: dict[str, Style] = {}
    for method in sorted(set(methods) - METHODS.keys()):
        place = zlib.crc32(method.encode()) % len(ADDED)
        taken = {style.colour for style in styles.values()}
        free = [colour for colour in ADDED[place:] + ADDED[:place] if colour not in taken]
        colour = free[0] if free else ADDED[place]
        styles[method] = Style(method, colour, MARKERS[len(styles) % len(MARKERS)])
    return styles


def _other(title: str, number: int) -> Style:
    return Style(title, OTHERS[number % len(OTHERS)], MARKERS[number % len(MARKERS)])


def methods_in(table: pd.DataFrame) -> list[str]:
    found = list(table["method"].unique())
    return [method for method in dict.fromkeys([*METHODS, *found]) if method in found]


def over_trials(table: pd.DataFrame) -> str:
    if "trial" not in table:
        return ""
    each = table.groupby(list(table.columns.intersection(["dataset", "method"])))["trial"].nunique()
    count = " to ".join(map(str, sorted({each.min(), each.max()})))
    return f"Mean and standard deviation over {count} trials" if count != "1" else "One trial"


def legend_entries(figure: Figure) -> dict[str, Any]:
    """Each label of any panel, with its handle."""
    pairs = (zip(*axis.get_legend_handles_labels(), strict=True) for axis in figure.axes)
    return {label: handle for found in pairs for handle, label in found}


def legend(figure: Figure, table: pd.DataFrame, columns: int | None = None) -> None:
    """One legend for all panels, above them."""
    handles = legend_entries(figure)
    figure.legend(
        handles.values(),
        handles.keys(),
        loc="outside upper center",
        ncols=columns or (6 if figure.get_figwidth() > 10 else 3),
        title=over_trials(table),
    )


def caption(figure: Figure, table: pd.DataFrame) -> Figure:
    """Name the data and the models under the figure, from the columns `subset` and `models`."""
    width, height = figure.get_size_inches()
    notes = [
        f"{style.title}: {subset}."
        for style, rows in by_dataset(table)
        for subset in rows["subset"].unique()
    ]
    versions = table.fillna({"code": ""}).groupby(table.get("method", table["subset"].isna()))
    if "code" in table and versions["code"].nunique().max() > 1:
        notes.append("Different versions of the notebooks made these results.")
    lines = [
        line
        for note in [*notes, *table["models"].replace(MODELS, regex=True).unique()]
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
    return figure
