"""What each column is, in a table with a row for each image."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ulcbm_lib.data.own.finder import ENDING, ImageFinder
from ulcbm_lib.data.own.headings import NUMBERING, role_of_heading, words_of
from ulcbm_lib.data.own.words import Cells, answer_of, filled, plain
from ulcbm_lib.errors import InputError

NUMBER = re.compile(r"-?[\d.,]+")


class Column(NamedTuple):
    place: int
    heading: str
    cells: Cells

    @property
    def role(self) -> str | None:
        return role_of_heading(self.heading)


def has_files(cells: Cells) -> bool:
    return _mostly(ENDING.search, cells)


def names_images(cells: Cells, find: ImageFinder) -> bool:
    """A number is a name only among many others, since 0 and 1 are also answers."""
    names = set(filled(cells).values())
    found = set(filter(find.named, names))
    numbers = all(NUMBER.fullmatch(name) or answer_of(name) is not None for name in found)
    return has_files(cells) or (2 * len(found) >= len(cells) if numbers else True)


def image_column(path: Path, columns: Sequence[Column], find: ImageFinder) -> Column:
    """A column that is headed or filled like files outranks the others, and any a bare index."""
    could = [column for column in columns if names_images(column.cells, find)]
    titled = [column for column in columns if column.role == "image"]
    strong = [column for column in could if column in titled or has_files(column.cells)] or titled
    named = [c for c in could if c.heading and (not c.role or words_of(c.heading) == ["id"])]
    could = strong or named or could or list(columns)
    first, *others = sorted(could, key=lambda c: _fit(c.cells, find), reverse=True)
    for other in others:
        pairs = ((find.named(cell), find.named(other.cells[n])) for n, cell in first.cells.items())
        if any(ours and theirs and set(ours).isdisjoint(theirs) for ours, theirs in pairs):
            raise InputError(
                f"{path}: both {first.heading!r} and {other.heading!r} could name the images, and "
                "they disagree. Remove one."
            )
    return first


def class_column(columns: Sequence[Column], find: ImageFinder) -> Column | None:
    def is_class(cell: str) -> bool:
        return bool(find.class_of(cell)) and answer_of(cell) is None and not NUMBER.fullmatch(cell)

    titled = [c for c in columns if c.role == "class" and NUMBERING.isdisjoint(words_of(c.heading))]
    found = [column for column in titled if any(map(find.class_of, column.cells.values()))]
    return next(iter(found + [c for c in columns if _mostly(is_class, c.cells)]), None)


def holds_answers(cells: Cells) -> bool:
    """Whether a column is meant as yes and no, perhaps with a slip, and not as an attribute."""
    words = Counter(map(plain, filled(cells).values()))
    answers = {answer_of(word) for word in words} - {None}
    odd = [word for word in words.elements() if answer_of(word) is None]
    if not odd or "yes" in words or (len(odd) == 1 and words.total() > 2):
        return True
    if len(words) == 1:  # a tick that we do not know, or else a constant
        return "" in cells.values()
    if not all(map(NUMBER.fullmatch, words)):
        return len(answers) == 2
    grades = {str(number) for number in range(len(words))}
    return len(answers) == 2 and words.keys() != grades and 2 * len(odd) < words.total()


def is_attribute(cells: Cells, classes: Cells, most: int) -> bool:
    """Not a constant, a measurement, a name for each row, or a number for each of `classes`."""
    values = set(map(plain, filled(cells).values()))
    if not all(map(NUMBER.fullmatch, values)):
        return 1 < len(values) <= most
    pairs = {(cell, classes[line]) for line, cell in filled(cells).items() if line in classes}
    numbering = len(pairs) == len(values) == len({name for _, name in pairs})
    return 1 < len(values) <= most and all(map(str.isdigit, values)) and not numbering


def _fit(cells: Cells, find: ImageFinder) -> int:
    return sum(len(find.named(cell)) == 1 for cell in cells.values())


def _mostly(holds: Callable[[str], object], cells: Cells) -> bool:
    values = set(filled(cells).values())
    return 2 * sum(bool(holds(value)) for value in values) >= max(len(values), 1)
