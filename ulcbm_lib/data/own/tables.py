"""The two shapes of a table of answers: a row for each answer, or a row for each image."""

import re
from collections import Counter
from pathlib import Path

from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.own import boxes, columns
from ulcbm_lib.data.own.columns import NUMBER, Column
from ulcbm_lib.data.own.finder import ENDING, ImageFinder, Row
from ulcbm_lib.data.own.headings import GEOMETRY, places_of, role_of_heading, words_of
from ulcbm_lib.data.own.sheets import Rows, below_header, only_place
from ulcbm_lib.data.own.words import answer_of, filled, read_columns
from ulcbm_lib.errors import InputError

COLUMNS = "image", "concept", "present"
PIXELS = "pixel_id"
TOTALS = {"total", "totals", "sum", "count", "mean", "average"}
NO_CONCEPTS = {"image", "class", "split", "group", "number", "remark", PIXELS}  # roles of columns
MOST_VALUES = 20  # of an attribute

Read = tuple[list[Row], list[str]]  # the rows, and the columns that hold no concept


def by_answer(path: Path, rows: Rows) -> Read | None:
    """None unless a header names an image, a concept, and an answer or a box."""

    def is_data(cells: list[str]) -> bool:
        named = re.search(r"[/\\]|\.\w+$", cells[0])
        return bool(cells[0] and cells[1] and (named or answer_of(cells[2]) is not None))

    for line, header in rows.items():
        if places := _answer_columns(path, header):
            found = below_header(path, rows, line, list(places.values()), is_data)
            cells = {n: dict(zip(places, row, strict=True)) for n, row in found.items()}
            headings = {role: header[place] for role, place in places.items() if place is not None}
            unused = [name for name in header if name and name not in headings.values()]
            return _answers(path, cells, headings), unused
    return None


def _answer_columns(path: Path, header: list[str]) -> dict[str, int | None]:
    """Each role's place. A table of boxes may have its concepts under `class` or `name`."""
    if not places_of("image", header):
        return {}
    roles = {role for role in map(role_of_heading, header) if role}
    of_boxes = [*boxes.form_in(roles), *boxes.size_in(roles)] if boxes.form_in(roles) else []
    if "concept" not in roles and of_boxes:
        parts = [name for name in header if words_of(name) in (["part"], ["name"], ["attribute"])]
        parts += [name for name in header if role_of_heading(name) == "class"]
        header = ["concept" if name in parts[:1] else name for name in header]
    if not (places_of("concept", header) and ("present" in roles or of_boxes)):
        return {}
    geometry = [name for name in header if role_of_heading(name) in GEOMETRY]
    if len(geometry) > 2 and not of_boxes:
        raise InputError(
            f"{path}: the columns {', '.join(geometry)} give no box. Head them "
            f"{', '.join(boxes.CORNERS)}."
        )
    return {role: only_place(path, role, header) for role in (*COLUMNS, PIXELS, "class", *of_boxes)}


def _answers(path: Path, lines: dict[int, dict[str, str]], headings: dict[str, str]) -> list[Row]:
    said = read_columns(path, {"present": {n: row["present"] for n, row in lines.items()}})[
        "present"
    ]
    form = boxes.form_in(headings)
    read = []
    for line, cells in lines.items():
        box = None
        if filled(dict(enumerate(cells[role] for role in form))):
            box = boxes.box_in(cells, headings, f"{path}, line {line}")
            if cells[PIXELS] and not box.unit:  # the explorer drew it
                box = box._replace(unit=boxes.PIXELS)
            if not said.setdefault(line, True):
                raise InputError(f"{path}, line {line} says no, and has a box. Remove one of them.")
            if form[0] == "x" and form[-1] == "height" and max(box.edges) < 2 and not box.unit:
                raise InputError(
                    f"{path}: in shares of the image, x and y may be a box's corner or its centre. "
                    "Head them left and top, or x_centre and y_centre."
                )
        if cells["image"] and (concept := concept_text(cells["concept"])):
            answers = {concept: said.get(line)}
            read.append(
                Row(line, cells["image"], answers, cells[PIXELS].lower(), cells["class"], box)
            )
        elif line in said:
            raise InputError(f"{path}, line {line} lacks its image or its concept. Fill it in.")
    return read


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
        return bool(names) and bool(places_of("image", once)), names, -distinct[row]

    if not likeness(header := max(distinct, key=likeness))[1]:
        raise InputError(f"{path} has no header. Put a line above it that names each column.")
    return distinct[header], list(header)


def _concepts(
    path: Path, given: list[Column], classes: dict[int, str]
) -> tuple[dict[str, dict[int, bool]], list[str]]:
    """A column of yes and no is a concept, and so is each value of an attribute."""
    binary = {}
    attributes = {}
    unused = []
    names = set()
    for place, heading, cells in given:
        name = concept_text(heading.replace("_", " "))
        role = role_of_heading(heading)
        if role in NO_CONCEPTS or not filled(cells):
            if heading:
                unused.append(heading)
        elif not name or name in names:
            raise InputError(f"{path}: column {place + 1} has no name of its own. Give it one.")
        elif role == "concept":
            raise InputError(
                f"{path} names concepts, and no answers. Add a column called present, or for boxes "
                f"all of {', '.join(boxes.CORNERS)}."
            )
        elif columns.holds_answers(cells):
            binary[name] = cells
        elif role in GEOMETRY and all(map(NUMBER.fullmatch, filled(cells).values())):
            unused.append(heading)
        elif columns.is_attribute(cells, classes, MOST_VALUES):
            texts = {line: concept_text(cell) or cell for line, cell in filled(cells).items()}
            for value in set(texts.values()):
                attributes[f"{name}: {value}"] = {n: text == value for n, text in texts.items()}
        else:
            unused.append(heading)
        names.add(name)
    return read_columns(path, binary) | attributes, unused
