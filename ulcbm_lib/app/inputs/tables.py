"""The two shapes of a table of answers: a row for each answer, or a row for each image."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ulcbm_lib.app.inputs import columns
from ulcbm_lib.app.inputs.columns import CLASS, IMAGE, NUMBER, OTHER, Column, headed
from ulcbm_lib.app.inputs.finder import ENDING, ImageFinder, Row
from ulcbm_lib.app.inputs.sheets import Rows, under_header
from ulcbm_lib.app.inputs.words import answer_of, filled, read_columns
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.errors import InputError

COLUMNS, PIXELS = ("image", "concept", "present"), "pixel_id"
CORNERS = "left", "top", "right", "bottom"
TOTALS = {"total", "totals", "sum", "count", "mean", "average"}
PLACE = re.compile(r"(b?box )?(left|top|right|bottom|[xy] ?(min|max|[012])?|w|h)")  # no attribute
MOST_VALUES = 20  # of an attribute

Read = tuple[list[Row], list[str]]  # the rows, and the columns that hold no concept


def by_answer(path: Path, rows: Rows) -> Read | None:
    def is_data(cells: list[str]) -> bool:
        named = re.search(r"[/\\]|\.\w+$", cells[0])
        return bool(cells[0] and cells[1] and (named or answer_of(cells[2]) is not None))

    def usual(cell: str) -> str:
        if cell.casefold() in ("value", "answer"):
            return "present"
        return "image" if cell.replace("_", "").isalpha() and headed(cell, IMAGE) else cell

    given = (PIXELS, "class", *CORNERS)
    renamed = {line: list(map(usual, row)) for line, row in rows.items()}
    for table in rows, renamed:
        if (found := under_header(path, table, COLUMNS, is_data, given)) is not None:
            break
    else:  # a table of boxes needs no column of answers
        boxed = (*COLUMNS[:2], *CORNERS)
        if (found := under_header(path, renamed, boxed, is_data, given[:2])) is None:
            return None
        found = {line: [*row[:2], "", *row[6:], *row[2:6]] for line, row in found.items()}
    said = read_columns(path, {"present": {n: row[2] for n, row in found.items()}})["present"]
    read = []
    for line, (image, phrase, _, mark, name, *corners) in found.items():
        if (box := _box(corners, f"{path}, line {line}")) and not said.setdefault(line, True):
            raise InputError(f"{path}, line {line} says no, and has a box. Remove one of them.")
        if image and (concept := concept_text(phrase)):
            read.append(Row(line, image, {concept: said.get(line)}, mark.lower(), name, box))
        elif line in said:
            raise InputError(f"{path}, line {line} lacks its image or its concept. Fill it in.")
    if any(row.box for row in read) and max(x for row in read for x in row.box) <= 1:
        raise InputError(f"The boxes in {path} look like shares of the image. Give them in pixels.")
    return read, []


def _box(cells: list[str], where: str) -> list[float]:
    if not filled(dict(enumerate(cells))):
        return []
    with suppress(ValueError):
        left, top, right, bottom = box = [float(cell.replace(",", ".")) for cell in cells]
        if left < right and top < bottom:
            return box
    raise InputError(
        f"{where}: {', '.join(cells)} is no box. Give left, top, right and bottom in pixels, from "
        "the top left corner."
    )


def by_image(path: Path, rows: Rows, find: ImageFinder) -> Read | None:
    """None unless some column names images, as none does in a legend."""
    if 2 * sum(len(row) > 1 for row in rows.values()) < max(len(rows), 3):
        return None
    if not any(columns.names_images(column.cells, find) for column in _columns([], rows)):
        return None
    place, header = _header(path, rows)
    body = {n: row for n, row in rows.items() if row != header and row[0].casefold() not in TOTALS}
    if all(len(row) == len(header) + 1 and row[0].isdigit() for row in body.values()):
        header = ["", *header]  # R gives the rows' numbers no heading
    images = columns.image_column(path, _columns(header, body), find)
    for line, name in images.cells.items():
        title = line < place or sum(map(bool, body[line])) == 1
        if title and not (ENDING.search(name) or find.named(name)):
            del body[line]
        elif not name:
            raise InputError(f"{path}, line {line} names no image. Fill it in.")
    others = [
        column
        for column in _columns(header, body)
        if column.place != images.place and (column.place or column.heading)  # or it numbers rows
    ]
    classes = columns.class_column(others, find)
    named = {line: find.named(images.cells[line]) for line in body}
    truth = {n: find.images[found[0]].class_name for n, found in named.items() if len(found) == 1}
    said, unused = _concepts(path, [column for column in others if column != classes], truth)
    names = filled(classes.cells) if classes else {}
    read = [
        Row(n, images.cells[n], {c: said[c][n] for c in said if n in said[c]}, "", names.get(n, ""))
        for n in body
    ]
    return read, unused + ([classes.heading] if classes else [])


def _columns(header: list[str], rows: Rows) -> list[Column]:
    def at(row: list[str], place: int) -> str:
        return row[place] if place < len(row) else ""

    return [
        Column(place, at(header, place), {line: at(row, place) for line, row in rows.items()})
        for place in range(max(map(len, [header, *rows.values()])))
    ]


def _header(path: Path, rows: Rows) -> tuple[int, list[str]]:
    """Sorting may have moved it. It has no file or answer, and its cells occur nowhere else."""
    distinct = {tuple(row): line for line, row in reversed(rows.items())}
    counts = Counter(cell for row in distinct for cell in enumerate(row))

    def likeness(row: tuple[str, ...]) -> tuple[bool, int, int]:
        words = (cell for cell in row if len(cell) > 1 or cell.isdigit())  # x and y may be headings
        data = (ENDING.search(cell) or answer_of(cell) is not None for cell in words)
        once = [c for p, c in enumerate(row) if c and counts[p, c] == 1 and not NUMBER.fullmatch(c)]
        names = 0 if any(data) or sum(map(bool, row)) < 2 else len(once)
        return bool(names) and any(headed(cell, IMAGE) for cell in once), names, -distinct[row]

    if not likeness(header := max(distinct, key=likeness))[1]:
        raise InputError(f"{path} has no header. Put a line above it that names each column.")
    return distinct[header], list(header)


def _concepts(
    path: Path, given: list[Column], classes: dict[int, str]
) -> tuple[dict[str, dict[int, bool]], list[str]]:
    """A column of yes and no is a concept, and so is each value of an attribute."""
    binary, attributes, unused, names = {}, {}, [], set()
    for place, heading, cells in given:
        name = concept_text(heading.replace("_", " "))
        if headed(heading, IMAGE | CLASS | OTHER) or not filled(cells):
            unused += [heading] * bool(heading)
        elif not name or name in names:
            raise InputError(f"{path}: column {place + 1} has no name of its own. Give it one.")
        elif name in ("concept", "concepts"):
            raise InputError(
                f"{path} names concepts, and no answers. Add a column called present, or for boxes "
                f"all of {', '.join(CORNERS)}."
            )
        elif columns.holds_answers(cells):
            binary[name] = cells
        elif not PLACE.fullmatch(name) and columns.is_attribute(cells, classes, MOST_VALUES):
            texts = {line: concept_text(cell) or cell for line, cell in filled(cells).items()}
            for value in set(texts.values()):
                attributes[f"{name}: {value}"] = {n: text == value for n, text in texts.items()}
        else:
            unused.append(heading)
        names.add(name)
    return read_columns(path, binary) | attributes, unused
