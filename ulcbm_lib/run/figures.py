"""Result tables on disk, each beside the figure of the same name."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from ulcbm_lib.data import scenes
from ulcbm_lib.data.sheets import FORMULA
from ulcbm_lib.errors import InputError
from ulcbm_lib.plots import (
    ablations,
    accuracy,
    audit,
    augmentation,
    class_sets,
    concepts,
    pictures,
    speed,
    uncertainty,
    validity,
)
from ulcbm_lib.plots.style import caption
from ulcbm_lib.run.files import write_bytes


def _generated_concept_set(table: pd.DataFrame) -> Figure:
    return pictures.concept_set(table, scenes.draw(table["image"].iloc[0]))


Drawings = dict[str, Callable[[pd.DataFrame], Figure]]
SHARED: Drawings = {  # the notebooks of both papers add rows to these
    "occlusion_uncertainty": uncertainty.occlusion_uncertainty,
    "intervention": uncertainty.intervention,
    "class_sets": class_sets.class_sets,
}
OF_PAPER: dict[str, Drawings] = {
    "ulcbm": {
        **SHARED,
        "concept_pools": concepts.concept_pools,
        "detector_scores": concepts.detector_scores,
        "validity": validity.validity,
        "binding_loss": validity.binding_loss,
        "level_sweep": validity.level_sweep,
        "concept_set": _generated_concept_set,
        "concept_counts": augmentation.concept_counts,
        "pastes": augmentation.pastes,
        "accuracy": accuracy.accuracy,
        "cca_vs_nec": accuracy.cca_vs_nec,
        "concept_auc": accuracy.concept_auc,
        "label_quality": audit.label_quality,
        "scorer_designs": audit.scorer_designs,
        "box_quality": audit.box_quality,
        "label_audit": audit.label_audit,
        "trade_off": audit.trade_off,
        "speed": speed.speed,
        "scaling": speed.scaling,
    },
    "probcbm": {
        **SHARED,
        "prediction_accuracy": uncertainty.prediction_accuracy,
        "occlusion_sizes": uncertainty.occlusion_sizes,
        "occlusion_parts": uncertainty.occlusion_parts,
        "transformations": uncertainty.transformations,
        "uncertainty_changes": uncertainty.uncertainty_changes,
        "uncertainty_deciles": uncertainty.uncertainty_deciles,
        "ablations": ablations.ablations,
        "occlusion_trunks": ablations.occlusion_trunks,
    },
}
FIGURES = OF_PAPER["ulcbm"] | OF_PAPER["probcbm"]


def write_table(table: pd.DataFrame, path: Path) -> None:
    safe = table.replace(f"^{FORMULA}", "'", regex=True)
    write_bytes(path, safe.to_csv(index=False, float_format="%.6g", lineterminator="\n").encode())


def read_table(path: Path, names: Sequence[str] = ()) -> pd.DataFrame:
    """The columns in `names` stay text, even if every cell is a number."""
    table = pd.read_csv(
        path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(names, str)
    )
    return table.replace("^'", "", regex=True)


def write_figure(figure: Figure, stem: Path) -> None:
    """Write STEM.png and STEM.pdf. They hold no date, so the same table gives the same files."""
    for kind, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
        content = io.BytesIO()
        with rc_context({"text.hinting": "no_hinting"}):  # so that text is as wide in both
            figure.savefig(content, format=kind, dpi=130, metadata=metadata)
        write_bytes(stem.with_suffix(f".{kind}"), content.getvalue())
        figure.set_layout_engine(None)  # laying out is half the work, and once is enough


def save(name: str, table: pd.DataFrame, folder: Path) -> Figure:
    write_table(table, folder / f"{name}.csv")
    return _draw(folder / f"{name}.csv")


def redraw(folder: Path) -> list[str]:
    """Draw every figure whose table is in `folder`, and return their names."""
    names = [name for name in FIGURES if (folder / f"{name}.csv").exists()]
    if not names:
        raise InputError(f"There is no result table in {folder}. Give the figures folder of a run.")
    for name in names:
        try:
            _draw(folder / f"{name}.csv")
        except InputError:
            raise
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{folder / name}.csv is not a result table ({str(error).strip()}). "
                "Restore it, or run its notebook again."
            ) from error
    return names


def _draw(path: Path) -> Figure:
    table = read_table(path)
    figure = FIGURES[path.stem](table)
    caption(figure, table)
    write_figure(figure, path)
    return figure
