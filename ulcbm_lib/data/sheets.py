"""Text, YAML and CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from ulcbm_lib import limits
from ulcbm_lib.errors import InputError

FORMULA = r"(?=['=+\-@\t\r])"  # where a spreadsheet would start to compute; an apostrophe stops it
ESCAPE = re.compile(f"^'{FORMULA}")

Rows = dict[int, list[str]]  # by line number


@contextmanager
def yaml_errors(source: object) -> Iterator[None]:
    """Turn PyYAML's errors into one line that names `source`."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}, line {line}: {error.problem}. Mend the YAML.") from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not readable text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > limits.TEXT_BYTES:
            raise InputError(
                f"{path} is above the limit of {limits.TEXT_BYTES:,} bytes. Is it the right file?"
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8; a spreadsheet calls that 'CSV UTF-8'."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Mend the path.") from None


def read_columns(
    path: Path, columns: Sequence[str], is_key: Callable[[str], object] = lambda _: False
) -> Rows:
    """The cells of these columns.

    The header is the first line that names them all. Lines above it, other columns, repeats of
    the header and rows that are empty in these columns are left out. A file needs no header if
    its first row starts with a cell for which `is_key` holds.
    """
    text = read_text(path)
    tables = [_rows(path, text, delimiter) for delimiter in ",;\t|"]
    for rows in tables:
        for line, row in rows.items():
            if set(columns) <= set(header := list(map(_heading, row))):
                return _pick(path, header, {n: r for n, r in rows.items() if n > line}, columns)
    for rows in tables:
        first = next(iter(rows.values()), [])
        if len(first) >= len(columns) and is_key(first[0]):
            return _pick(path, list(columns), rows, columns)
    raise InputError(
        f"{path} has no header. Put a line with {', '.join(columns)} above its rows, "
        "and save it as 'CSV UTF-8'."
    )


def _rows(path: Path, text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [ESCAPE.sub("", c.strip()) for c in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file ({error}). Save it as one.") from None
    return {line: row for line, row in rows if any(row)}


def _heading(cell: str) -> str:
    """`Class name` and `Concepts` head the same columns as `class` and `concept`."""
    return re.sub(r"([ _]name)?((?<=ss)es|(?<!s)s)?:?$", "", cell.casefold())


def _pick(path: Path, header: list[str], rows: Rows, columns: Sequence[str]) -> Rows:
    if twice := [column for column in columns if header.count(column) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Keep one.")
    width = max(place for place, name in enumerate(header, start=1) if name)
    picked = {}
    for line, row in rows.items():
        cells = [(row + [""] * width)[header.index(column)] for column in columns]
        if extra := next(filter(None, row[width:]), None):
            raise InputError(
                f"{path}, line {line}: {extra!r} is in a column with no name. Put one concept on "
                "a row, in quotes if it has a comma, and give a column of notes a heading."
            )
        if any(cells) and list(map(_heading, cells)) != list(columns):
            picked[line] = cells
    return picked
