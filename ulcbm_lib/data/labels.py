"""People's concept labels: a table with a row for each image, or for each answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ulcbm_lib import limits
from ulcbm_lib.data.checks import PIXELS, answer_of, name_key, sheet_rows
from ulcbm_lib.data.layout import printable
from ulcbm_lib.data.matching import matcher
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.sheets import Rows, read_table
from ulcbm_lib.errors import InputError

ENDING = re.compile(r"\.(jpe?g|jp2|png|webp|tiff?|bmp|gif|avif|hei[cf]|p[pg]m)$", re.IGNORECASE)
BLANK = ("", "?", "na", "n/a", "#n/a", "nan", "null", "unknown", "unsure")
CLASS_COLUMNS = ("class", "label", "category", "species")
OTHER_COLUMNS = ("id", "split", "path", "note", "notes", "comment", "comments", "remarks", PIXELS)
TOTALS = {"total", "totals", "sum", "count", "mean", "average"}
MOST_VALUES = 20  # of an attribute

Answers = dict[tuple[int, str], bool]  # by image and concept


class Row(NamedTuple):
    line: int
    image: str
    said: dict[str, bool]
    mark: str = ""  # of its pixels
    class_name: str | None = None


class Known(NamedTuple):
    """An image that a row may be about."""

    name: str  # below its folder
    mark: str
    class_name: str


@dataclass
class Labels:
    path: Path
    rows: list[Row]
    unused: list[str] = field(default_factory=list)  # columns that hold no concept

    @property
    def concepts(self) -> list[str]:
        return sorted({concept for row in self.rows for concept in row.said})

    def about(self, images: Sequence[Known], root: Path) -> tuple[Answers, list[str]]:
        """The answers on `images`, which lie below `root`, and the other images that rows name."""
        named, base = defaultdict(list), printable(root.resolve().as_posix())
        for index, image in enumerate(images):
            steps = name_key(f"{base}/{image.name}").split("/")
            for ending in ("/".join(steps[start:]) for start in range(len(steps))):
                for spelling in {ending, ENDING.sub("", ending)}:
                    named[spelling].append(index)
        marked = {image.mark: index for index, image in enumerate(images) if image.mark}
        folder = name_key(base).rpartition("/")[2]
        answers: Answers = {}
        lines: dict[tuple[int, str], int] = {}
        strays = []
        for row in self.rows:
            key, where = name_key(row.image), f"{self.path}, line {row.line}"
            elsewhere = f"{folder}/{key.rpartition(f'/{folder}/')[2]}"  # on another machine
            found = named.get(key) or named.get(elsewhere, [])
            found = [marked[row.mark]] if row.mark in marked else [] if row.mark else found
            if len(found) > 1 and row.class_name:
                found = [i for i in found if images[i].class_name == row.class_name]
            if len(found) > 1:
                raise InputError(
                    f"{where}: {len(found)} images are named {row.image!r}. "
                    f"Give the whole name, as in {images[found[0]].name!r}."
                )
            strays += [] if found else [row.image]
            for concept, present in row.said.items() if found else ():
                first = lines.setdefault((found[0], concept), row.line)
                if answers.setdefault((found[0], concept), present) != present:
                    raise InputError(f"{where} contradicts line {first} on {concept!r}. Keep one.")
        return answers, list(dict.fromkeys(strays))

    def require(self, answers: Answers, images: Sequence[Known], root: Path) -> None:
        if not answers:
            raise InputError(
                f"{self.path} labels no image of {root}. Name each image in its first column, as "
                f"in {images[0].name!r}, and fill in its row."
            )

    def remarks(self, strays: Sequence[str]) -> str:
        said = [f" Not read as concepts: {', '.join(self.unused)}."] if self.unused else []
        if strays:
            said += [
                f" {len(strays):,} of its images are not in the folder, such as {strays[0]!r}."
            ]
        return "".join(said)


def read_labels(path: Path, class_names: Sequence[str]) -> Labels:
    if (rows := sheet_rows(path)) is not None:
        labels = Labels(path, [_answer_row(path, *row) for row in rows.items() if row[1][2]])
    elif rows := read_table(path, _if_wide):
        labels = _wide(path, rows, class_names)
    else:
        raise InputError(
            f"{path} is no table. Give it a column of images, and one for each concept."
        )
    if len(labels.concepts) > limits.CONCEPTS:
        raise InputError(f"{path} has more than the limit of {limits.CONCEPTS:,} concepts.")
    return labels


def _answer_row(path: Path, line: int, cells: list[str]) -> Row:
    image, phrase, word, mark = cells
    if not (image and concept_text(phrase)):
        raise InputError(f"{path}, line {line} lacks its image or its concept. Fill it in.")
    said = (
        {} if word.casefold() in BLANK else {concept_text(phrase): _yes(path, line, phrase, word)}
    )
    return Row(line, image, said, mark.lower())


def _yes(path: Path, line: int, concept: str, word: str) -> bool:
    if (answer := answer_of(word)) is None:
        raise InputError(f"{path}, line {line}: {concept!r} is {word!r}. Write yes, no or nothing.")
    return answer


def _if_wide(rows: Rows) -> Rows | None:
    """Rows with one cell are titles, or images that nobody has labelled."""
    filled = {line: row for line, row in rows.items() if sum(map(bool, row)) > 1}
    whole = [row for row in rows.values() if len(row) > 1]
    return filled if len(filled) > 1 and 2 * len(whole) >= len(rows) else None


def _header(path: Path, rows: Rows) -> list[str]:
    """Sorting may have moved it. It names no file, and its cells occur nowhere else."""
    distinct = list(dict.fromkeys(map(tuple, rows.values())))
    counts = Counter(cell for row in distinct for cell in enumerate(row))

    def names(row: tuple[str, ...]) -> int:
        once = (cell for cell in enumerate(row) if cell[1] and counts[cell] == 1)
        return 0 if any(map(ENDING.search, row)) else sum(answer_of(c) is None for _, c in once)

    if not names(header := max(distinct, key=names)):
        raise InputError(f"{path} has no header. Put a line above it that names each column.")
    return list(header)


def _wide(path: Path, rows: Rows, class_names: Sequence[str]) -> Labels:
    header, width = _header(path, rows), max(map(len, rows.values()))
    body = {
        n: row + [""] * (width - len(row))
        for n, row in rows.items()
        if row != header and row[0].casefold() not in TOTALS
    }
    columns = [{n: row[place] for n, row in body.items()} for place in range(width)]
    files = [sum(bool(ENDING.search(cell)) for cell in own.values()) for own in columns]
    first = next((place for place, count in enumerate(files) if 2 * count > len(body)), 0)
    said: dict[int, dict[str, bool]] = {line: {} for line in body}
    labels, find, classes, headings = Labels(path, []), matcher(class_names), {}, set()
    for place in sorted(set(range(0 if header[0] else 1, width)) - {first}):  # or it numbers rows
        cells = {n: cell for n, cell in columns[place].items() if cell.casefold() not in BLANK}
        heading = (header + [""] * width)[place]
        name, values = concept_text(heading.replace("_", " ")), set(cells.values())
        if cells and (not name or name in headings):
            raise InputError(f"{path}: column {place + 1} has no name of its own. Give it one.")
        headings.add(name)
        if name in CLASS_COLUMNS or (len(values) > 1 and _are_classes(values, class_names)):
            classes = {line: find(cell) for line, cell in cells.items()}
        elif heading.casefold() not in OTHER_COLUMNS and (read := _column(path, name, cells)):
            for line, own in read.items():
                said[line] |= own
            continue
        labels.unused += [heading] * bool(heading)
    for line, image in columns[first].items():
        if not image:
            raise InputError(f"{path}, line {line} names no image. Fill it in.")
        labels.rows.append(Row(line, image, said[line], class_name=classes.get(line)))
    return labels


def _are_classes(values: set[str], class_names: Sequence[str]) -> bool:
    find = matcher(class_names)
    return 2 * sum(bool(find(value)) and answer_of(value) is None for value in values) > len(values)


def _column(path: Path, name: str, cells: Mapping[int, str]) -> dict[int, dict[str, bool]]:
    """A concept with yes and no, or an attribute, each of whose values is a concept."""
    texts = {line: concept_text(cell) or cell for line, cell in cells.items()}
    values = sorted(set(texts.values()))
    answers = set(map(answer_of, values))
    numbers = all(re.fullmatch(r"[\d.,]+", value) for value in values)
    if (
        None not in answers
        or len(values) == 1
        or "yes" in values
        or (len(answers) == 3 and not numbers)
    ):
        return {line: {name: _yes(path, line, name, cell)} for line, cell in cells.items()}
    if len(values) > MOST_VALUES:
        return {}
    return {line: {f"{name}: {v}": v == text for v in values} for line, text in texts.items()}
