"""A run's result tables, which are put together from each notebook's rows on each data set."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ulcbm_lib.run.keys import Keys
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.stages import STAGES
from ulcbm_lib.store.files import read_kept, write_json


def write_rows(
    results: Results, table: str, stage: str, rows: pd.DataFrame, **about: object
) -> None:
    write_json(results.rows_file(table, stage), {**about, "rows": rows.to_dict("records")})


def gather(table: str, datasets: Sequence[Keys]) -> pd.DataFrame:
    """All rows whose key matches."""
    rows: list[dict[str, Any]] = []
    for keys in datasets:
        for stage in STAGES:
            part = read_kept(keys.results.rows_file(table, stage))
            if "key" in part and keys.matches(stage, part) and keys.earlier_match(stage):
                rows += part["rows"]
    return pd.DataFrame(rows)
