"""CSV files as people and spreadsheets save them."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from ulcbm_lib.errors import InputError


def read_columns(path: Path, columns: Sequence[str]) -> dict[int, list[str]]:
    """The cells of these columns, by line number.

    The header is the first line that names them all. Lines above it, other columns, repeats of
    the header and rows that are empty in these columns are left out.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Mend the path.") from None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV file ({error}). Save it as one.") from None
        for place, (_, row) in enumerate(rows):
            header = [cell.casefold() for cell in row]
            if set(columns) <= set(header):
                return _pick(path, header, dict(rows[place + 1 :]), columns)
    raise InputError(
        f"{path} has no header. Put a line with {', '.join(columns)} above its rows, "
        "and save it as 'CSV UTF-8'."
    )


def _pick(
    path: Path, header: list[str], rows: dict[int, list[str]], columns: Sequence[str]
) -> dict[int, list[str]]:
    if twice := [column for column in columns if header.count(column) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Keep one.")
    picked = {}
    for line, row in rows.items():
        cells = [(row + [""] * len(header))[header.index(column)] for column in columns]
        if any(cells) and [cell.casefold() for cell in cells] != list(columns):
            picked[line] = cells
    return picked
