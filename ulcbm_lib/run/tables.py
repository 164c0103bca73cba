"""A run's result tables, which are put together from each notebook's rows on each data set."""

from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from ulcbm_lib.files import read_kept, write_json
from ulcbm_lib.run.provenance import SavedCode
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import STAGES, settings_of


def write_rows(folder: Path, name: str, stage: str, rows: pd.DataFrame, settings: Settings) -> None:
    content = {"made_with": settings_of(stage, settings), "rows": rows.to_dict("records")}
    write_json(_path(folder, name, stage), content)


def current_rows(
    folder: Path, name: str, stage: str, settings: Settings, code: SavedCode
) -> list[dict[str, Any]]:
    """The rows in a data set's `folder`, unless other settings or other code made them."""
    part = read_kept(_path(folder, name, stage))
    rows = part.get("rows", [])
    current = rows and rows[0].get("code") == code.lineage(stage)
    return rows if current and not settings.differences(part["made_with"]) else []


def gather(root: Path, name: str, settings: Settings, code: SavedCode) -> pd.DataFrame:
    places = product(settings.datasets, STAGES)
    return pd.DataFrame(
        [row for d, stage in places for row in current_rows(root / d, name, stage, settings, code)]
    )


def _path(folder: Path, name: str, stage: str) -> Path:
    return folder / "tables" / f"{name}.{Path(stage).name}.json"
