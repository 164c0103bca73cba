"""Reading values from the result tables, and setting them as Markdown."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
DATASETS = {"cub": "CUB", "cifar100": "CIFAR-100", "cifar10": "CIFAR-10"}
TITLES = DATASETS | {"awa2": "AwA", "digits": "`digits`"}


class NoRowsError(LookupError):
    """The table and its columns are there, but no row fits."""


@cache
def table(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "figures" / f"{name}.csv")


def rows_of(name: str, **where: object) -> pd.DataFrame:
    rows = table(name)
    for key, wanted in where.items():
        if pd.api.types.is_numeric_dtype(rows[key]):  # `nan` asks for the empty cells
            rows = rows[np.isclose(rows[key], float(str(wanted)), atol=1e-5, equal_nan=True)]
        else:
            rows = rows[rows[key] == wanted]
    return rows


def title_of(dataset: str) -> str:
    """A dagger marks a data set whose results are from before the protocol."""
    subsets = rows_of("class_sets", dataset=dataset)["subset"]
    return TITLES[dataset] + (" †" if subsets.str.contains("before the protocol").any() else "")


def values(source: str, **where: object) -> "pd.Series[float]":
    """`source` is [FOLDER/]TABLE.COLUMN. It gives one value a trial, if the table has trials."""
    name, column = source.split(".")
    rows = rows_of(name, **where)
    if rows[column].dropna().empty:
        raise NoRowsError(f"figures/{name}.csv has no {column} where {where}")
    return rows.groupby("trial")[column].mean() if "trial" in rows else rows[column]


def mean(source: str, digits: int = 3, /, **where: object) -> str:
    return f"{values(source, **where).mean():.{digits}f}"


def spread(source: str, digits: int = 3, /, **where: object) -> str:
    return with_spread(values(source, **where), digits)


def with_spread(found: "pd.Series[float]", digits: int = 3) -> str:
    """The mean, and the standard deviation if there are several trials."""
    return f"{found.mean():.{digits}f}" + (f" ± {found.std():.{digits}f}" if len(found) > 1 else "")


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
