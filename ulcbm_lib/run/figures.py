"""Result tables on disk, each beside the figure of the same name."""

import io
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from IPython.display import Image
from matplotlib import rc_context
from matplotlib.figure import Figure

from ulcbm_lib.data import DATASETS, spec_of
from ulcbm_lib.data.spec import DatasetSpec
from ulcbm_lib.folder.out import DPI, ENDINGS
from ulcbm_lib.older.tables import upgraded
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.plots.narrow import in_one_column
from ulcbm_lib.plots.style import caption
from ulcbm_lib.store.files import read_table, write_bytes, write_table

WITH_ADDITIONS = ("validity", "cca_vs_nec", "accuracy", "intervention")
OF_THE_PAPERS = (*WITH_ADDITIONS, "occlusion_uncertainty")
PHONE_DPI = 170
OUR_METHODS = ["random-concepts", "ulcbm-sequential", "prob-ulcbm"]
ADDITIONS = {"method": OUR_METHODS, "set": ["positive-terms"]}


def write_figure(figure: Figure, stem: Path) -> None:
    """Write STEM.png and STEM.pdf. They hold no date, so the same table gives the same files."""
    for kind, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
        content = _rendered(figure, format=kind, dpi=DPI, metadata=metadata)
        write_bytes(stem.with_suffix(f".{kind}"), content)


def as_image(figure: Figure) -> Image:
    return Image(_rendered(figure, format="png", dpi=90))


def _rendered(figure: Figure, **options: Any) -> bytes:
    content = io.BytesIO()
    with rc_context({"text.hinting": "no_hinting"}):  # so that text is as wide in every format
        figure.savefig(content, **options)
    figure.set_layout_engine("none")  # laying out is half the work, and once is enough
    return content.getvalue()


def save(name: str, table: pd.DataFrame, folder: Path) -> None:
    if table.empty:  # as the AUC's is, where every image has the same labels
        for ending in ENDINGS:
            (folder / f"{name}{ending}").unlink(missing_ok=True)
    else:
        write_table(table, folder / f"{name}.csv")
        draw(folder / f"{name}.csv")


def draw(path: Path) -> None:
    """Draw a table. A figure of the papers leaves our additions to a second one, NAME_additions."""
    name = path.stem
    table = read_table(path)
    write_figure(plot(name, table), path.with_name(name))
    if name in WITH_ADDITIONS:
        write_figure(plot(name, table, additions=True), path.with_name(f"{name}_additions"))


def preview(name: str, table: pd.DataFrame, additions: bool = False) -> Image:
    return as_image(plot(name, table.infer_objects(), additions))


def for_a_phone(name: str, table: pd.DataFrame) -> bytes:
    return _rendered(plot(name, table, narrow=True), format="png", dpi=PHONE_DPI)


def plot(name: str, table: pd.DataFrame, additions: bool = False, narrow: bool = False) -> Figure:
    """A plot gets each data set's title for its name, and the picture that a table names."""
    table = upgraded(name, table)
    table = as_in_the_paper(name, table) if name in OF_THE_PAPERS and not additions else table
    specs = _specs(table)
    table = table.replace({"dataset": {known: spec.title for known, spec in specs.items()}})
    drawing = [spec.generator for spec in specs.values() if spec.generator and "image" in table]
    pictures = [generator.draw(table["image"].iloc[0]) for generator in drawing]
    drawn = f"{name}_additions" if additions else name
    function = resolve_name(f"ulcbm_lib.plots.{FIGURES[name]}:{drawn}")
    figure = function(table, *pictures)
    return caption(in_one_column(figure) if narrow else figure, table)


def as_in_the_paper(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A user's own methods and data sets stay, and so does ours where the table has no other."""
    absent = [known for known, spec in _specs(table).items() if name in spec.absent_from]
    for column, unwanted in (ADDITIONS | {"dataset": absent}).items():
        if column in table and not (ours := table[column].isin(unwanted)).all():
            table = table[~ours]
    return table


def _specs(table: pd.DataFrame) -> dict[str, DatasetSpec]:
    return {name: spec_of(name) for name in table["dataset"].unique() if name in DATASETS}
