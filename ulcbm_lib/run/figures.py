"""Result tables on disk, each beside the figure of the same name."""

import io
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from ulcbm_lib.data import DATASETS, spec_of
from ulcbm_lib.data.spec import DatasetSpec
from ulcbm_lib.files import read_table, write_bytes, write_table
from ulcbm_lib.plots.style import OUR_LOSSES, caption
from ulcbm_lib.run.out import ENDINGS

DRAWN_IN = {  # each module of `plots`, and the tables that it has a function for
    "concepts": "concept_pools detector_scores concept_counts pastes",
    "validity": "validity binding_loss level_sweep",
    "pictures": "concept_set",
    "accuracy": "accuracy cca_vs_nec concept_auc class_sets prediction_accuracy",
    "uncertainty": "occlusion_uncertainty occlusion_sizes occlusion_parts transformations "
    "uncertainty_changes uncertainty_deciles intervention",
    "audit": "label_audit trade_off",
    "truth": "concept_truth located_designs located_checks",
    "ablations": "ablations occlusion_trunks",
    "speed": "speed scaling",
}
FIGURES = {name: module for module, names in DRAWN_IN.items() for name in names.split()}
OF_THE_PAPERS = ("validity", "cca_vs_nec", "accuracy", "occlusion_uncertainty", "intervention")
OUR_METHODS = ["linear-probe", "no-detector", "random-concepts", "prob-ulcbm"]


def write_figure(figure: Figure, about: pd.DataFrame, stem: Path) -> Figure:
    """Write STEM.png and STEM.pdf. They hold no date, so the same table gives the same files."""
    caption(figure, about)
    for kind, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
        content = io.BytesIO()
        with rc_context({"text.hinting": "no_hinting"}):  # so that text is as wide in both
            figure.savefig(content, format=kind, dpi=130, metadata=metadata)
        write_bytes(stem.with_suffix(f".{kind}"), content.getvalue())
        figure.set_layout_engine(None)  # laying out is half the work, and once is enough
    return figure


def save(name: str, table: pd.DataFrame, folder: Path) -> Figure | None:
    if table.empty:  # as the AUC's is, where every image has the same labels
        for ending in ENDINGS:
            (folder / f"{name}{ending}").unlink(missing_ok=True)
        return None
    write_table(table, folder / f"{name}.csv")
    return draw(folder / f"{name}.csv")


def draw(path: Path) -> Figure:
    """Draw a table. A figure of the papers leaves our additions to a second one, NAME_additions."""
    table = read_table(path)
    if path.stem in OF_THE_PAPERS:
        _draw(table, path, f"{path.stem}_additions")
        table = as_in_the_paper(path.stem, table)
    return _draw(table, path, path.stem)


def as_in_the_paper(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A user's own methods and data sets stay, and so does ours where the table has no other."""
    absent = [known for known, spec in _specs(table).items() if name in spec.absent_from]
    for column, unwanted in ("loss", OUR_LOSSES), ("method", OUR_METHODS), ("dataset", absent):
        if column in table and not (ours := table[column].isin(unwanted)).all():
            table = table[~ours]
    return table


def _specs(table: pd.DataFrame) -> dict[str, DatasetSpec]:
    return {name: spec_of(name) for name in table["dataset"].unique() if name in DATASETS}


def _draw(table: pd.DataFrame, path: Path, name: str) -> Figure:
    """A plot gets each data set's title for its name, and the picture that a table names."""
    specs = _specs(table)
    table = table.replace({"dataset": {known: spec.title for known, spec in specs.items()}})
    drawing = [spec.generator for spec in specs.values() if spec.generator and "image" in table]
    pictures = [generator.draw(table["image"].iloc[0]) for generator in drawing]
    plot = resolve_name(f"ulcbm_lib.plots.{FIGURES[path.stem]}:{name}")
    return write_figure(plot(table, *pictures), table, path.with_name(name))
