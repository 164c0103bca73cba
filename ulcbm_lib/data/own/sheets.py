"""Tables as people and spreadsheets save them."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ulcbm_lib.data.own.headings import plainest, words_of
from ulcbm_lib.data.text import open_quote, read_bytes, read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import FORMULA

ESCAPE = re.compile(f"^'{FORMULA}")
WORKBOOKS = (".xlsx", ".xlsm")

Rows = dict[int, list[str]]  # by line number
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """One reading of a file: a worksheet, or its text under one delimiter. No row is empty."""

    rows: Rows
    fault: InputError | None = None  # which matters only if this is the reading that is meant


def read_table(path: Path, parse: Callable[[Rows], T | None]) -> T | None:
    """What `parse` makes of the reading that it accepts, or None if it accepts none."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that we cannot read. Save it as .xlsx or CSV.")
    if path.suffix.lower() in WORKBOOKS:
        readings = [(table, parse(table.rows)) for table in _worksheets(path)]
        accepted = [(table, found) for table, found in readings if found is not None]
        if len(accepted) > 1:
            raise InputError(
                f"{path} has {len(accepted)} worksheets that could be meant. Keep one."
            )
        for table, _ in accepted or readings:
            if table.fault:
                raise table.fault
        return accepted[0][1] if accepted else None
    text = read_text(path)
    for table in (_delimited(path, text, delimiter) for delimiter in "\t;|,"):
        if (found := parse(table.rows)) is not None:
            if table.fault:
                raise table.fault
            return found
    return None


def below_header(
    path: Path,
    rows: Rows,
    header_line: int,
    places: Sequence[int | None],
    is_data: Callable[[list[str]], object],
) -> Rows:
    """Each line's cells at `places`, with an empty one for None.

    Sorting puts the header among the rows. So lines above it count too, from the first for whose
    cells `is_data` holds; earlier ones are titles. Repeats of the header, and rows that are empty
    at these places, are left out.
    """
    header = rows[header_line]
    width = max(number for number, name in enumerate(header, start=1) if name)

    def at_places(row: list[str]) -> list[str]:
        return ["" if place is None or place >= len(row) else row[place] for place in places]

    def spelling(cells: list[str]) -> list[set[str]]:
        return [set(words_of(cell)) - {"name"} for cell in cells[:2]]

    headings = spelling(at_places(header))
    picked: Rows = {}
    for line, row in rows.items():
        cells = at_places(row)
        if spelling(cells) == headings or not (line > header_line or picked or is_data(cells)):
            continue
        if extra := next(filter(None, row[width:]), None):
            raise InputError(
                f"{path}, line {line}: {extra!r} is in a column with no name. Put one concept on "
                "a row, in quotes if it has a comma, and give a column of notes a heading."
            )
        if any(cells):
            picked[line] = cells
    return picked


def only_place(path: Path, role: str, header: Sequence[str]) -> int | None:
    """Of the one column that has the role, if any has."""
    places = plainest(role, header)
    if len(places) > 1:
        first, second = (header[place] for place in places[:2])
        raise InputError(
            f"{path}: both {first!r} and {second!r} could be the column {role}. Keep one."
        )
    return places[0] if places else None


def _cleaned(rows: Rows) -> Rows:
    cleaned = {line: [ESCAPE.sub("", cell.strip()) for cell in row] for line, row in rows.items()}
    return {line: row for line, row in cleaned.items() if any(row)}


def _delimited(path: Path, text: str, delimiter: str) -> Table:
    def parsed(lines: list[str], strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    lines = io.StringIO(text).readlines()
    rows = {}
    open_quotes = []
    start = 0
    reader = parsed(lines)
    try:
        for row in reader:
            if reader.line_num > start + 1:
                try:
                    list(parsed(lines[start : reader.line_num], strict=True))
                except csv.Error:
                    open_quotes.append(start + 1)
            rows[start + 1] = row
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1} is not CSV ({error}). Mend it.") from None
    return Table(_cleaned(rows), open_quote(path, open_quotes[0]) if open_quotes else None)


def _worksheets(path: Path) -> list[Table]:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles, which we do not read
            stored, typed = (openpyxl.load_workbook(content, data_only=b) for b in (True, False))
    except Exception as error:  # a damaged workbook fails in zipfile, in XML or in openpyxl
        raise InputError(f"{path} is not a whole workbook ({error}). Save it again.") from None
    return [_worksheet(path, sheet, typed[sheet.title]) for sheet in stored.worksheets]


def _worksheet(path: Path, stored: Any, typed: Any) -> Table:
    """`stored` has the values that a spreadsheet last worked out, and `typed` the formulas."""
    rows = {}
    fault = None
    for line, cells in enumerate(stored.iter_rows(min_row=1, min_col=1), start=1):
        rows[line] = ["" if cell.value is None else str(cell.value) for cell in cells]
        for cell in (cell for cell in cells if cell.value is None and cell.data_type == "n"):
            if not fault and typed[cell.coordinate].data_type == "f":
                fault = InputError(
                    f"{path}: {cell.coordinate} of {stored.title!r} is a formula with no stored "
                    "value. Open the workbook in a spreadsheet, and save it again."
                )
    merged = [(area, rows[area.min_row][area.min_col - 1]) for area in stored.merged_cells.ranges]
    titles = {line for line, row in rows.items() if sum(map(bool, row)) == 1}
    for area, value in merged:
        if area.min_row not in titles or area.min_col == area.max_col:
            for line, column in area.cells:
                rows[line][column - 1] = value
    return Table(_cleaned(rows), fault)
