"""A table of images and their classes, and perhaps of their splits and groups."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from ulcbm_lib.data import limits
from ulcbm_lib.data.own.finder import ENDING, ImageFinder, KnownImage
from ulcbm_lib.data.own.headings import places_of, plainest, role_of_heading, words_of
from ulcbm_lib.data.own.layout import (
    Layout,
    entries,
    images_under,
    printable,
    read_layout,
    require_images,
    role_of,
)
from ulcbm_lib.data.own.sheets import WORKBOOKS, Rows, below_header, read_table
from ulcbm_lib.data.own.words import MISSING
from ulcbm_lib.errors import InputError

ROLES = ("image", "class", "split", "group")
AUTO = "auto"  # as the setting `columns.ROLE`: the heading says which column it is
NAMED = 3  # missing files, in a message

Chosen = Mapping[str, str | None]  # the settings `columns`


class _Row(NamedTuple):
    line: int
    path: Path
    class_name: str
    split: str
    group: str


def layout_of(images: Path, columns: Chosen | None = None, training: bool = True) -> Layout:
    """Of a folder of classes, or of a table. Only for `training` is a table checked."""
    chosen = dict.fromkeys(ROLES, AUTO) | dict(columns or {})
    if images.is_dir() or images.suffix.lower() not in (".csv", ".tsv", ".txt", *WORKBOOKS):
        if any(heading not in (AUTO, None) for heading in chosen.values()):
            raise InputError(f"columns is for a table, and {images} is none. Leave it out.")
        return read_layout(images)
    if not training:
        chosen["group"] = None
    read = read_table(images, lambda rows: _cells(images, rows, chosen))
    if not (read and read[0]):
        raise InputError(
            f"{images} needs the columns image and class, and a row for each image. To use other "
            "headings, add --set columns.image=HEADING or --set columns.class=HEADING."
        )
    rows = _rows(images, read[0])
    layout = Layout(Path(os.path.commonpath([row.path.parent for row in rows])), notes=[read[1]])
    layout.train = {name: [] for name in sorted({row.class_name for row in rows})}
    layout.groups = {row.path: row.group for row in rows if row.group}
    if training and not 2 <= len(layout.train) <= limits.CLASSES:
        raise InputError(
            f"{images} has {len(layout.train):,} classes. Give 2 to {limits.CLASSES:,}."
        )
    tested = _tested(images, rows) if any(row.split for row in rows) else set()
    for row in rows:
        side = layout.test if row.line in tested else layout.train
        side.setdefault(row.class_name, []).append(row.path)
    for name, paths in layout.train.items() if training else ():
        require_images(images, name, len(paths), "training images")
    return layout


def _cells(table: Path, rows: Rows, chosen: Chosen) -> tuple[Rows, str] | None:
    """Each line's cells for `ROLES`, and a sentence on the columns. None if there is no header."""
    for line, header in rows.items():
        if not (_candidates("image", header, chosen) and _candidates("class", header, chosen)):
            continue
        others = [row for row in rows.values() if row != header]
        places = [_place(table, role, header, others, chosen) for role in ROLES]
        used = [
            f"{header[p]} as the {role}"
            for role, p in zip(ROLES, places, strict=True)
            if p is not None
        ]
        said = f"The table's columns: {', '.join(used)}."
        if unused := [name for place, name in enumerate(header) if name and place not in places]:
            said += f" Not used: {', '.join(unused)}."
        return below_header(table, rows, line, places, lambda c: all(c[:2])), said
    return None


def _candidates(role: str, header: Sequence[str], chosen: Chosen) -> list[int]:
    """A column that a setting names has no other role."""
    named = {key: words_of(name) for key, name in chosen.items() if name not in (AUTO, None)}
    if chosen[role] != AUTO:
        return [place for place, name in enumerate(header) if words_of(name) == named.get(role)]
    free = ["" if words_of(name) in named.values() else name for name in header]
    if role == "image":
        return plainest(role, free) or [
            p for p, name in enumerate(free) if words_of(name) == ["id"]
        ]
    return plainest(role, free) if role == "class" else places_of(role, free)


def _place(
    table: Path, role: str, header: Sequence[str], rows: list[list[str]], chosen: Chosen
) -> int | None:
    """Of two columns that could have the role, the first serves if they say the same."""

    def column(place: int) -> list[str]:
        return [row[place] for row in rows if len(row) == len(header)]

    places = _candidates(role, header, chosen)
    if chosen[role] not in (AUTO, None) and not places:
        raise InputError(
            f"{table} has no column {chosen[role]!r}, which columns.{role} names. Its columns are "
            f"{', '.join(filter(None, header))}."
        )
    if chosen[role] == AUTO and role == "split":  # which its cells show under any heading
        for place in (p for p, name in enumerate(header) if name and not role_of_heading(name)):
            sides = set(map(role_of, set(column(place))))
            if "train" in sides and len(sides) > 1 and None not in sides:
                places.append(place)
    for other in places[1:]:
        pairs = set(zip(column(places[0]), column(other), strict=True))
        if not len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())):
            raise InputError(
                f"{table}: both {header[places[0]]!r} and {header[other]!r} could be the {role}. "
                f"Choose one with --set columns.{role}=HEADING, or remove the other."
            )
    if role == "image":
        places.sort(key=lambda place: not any("/" in cell for cell in column(place)))
    return places[0] if places else None


def _rows(table: Path, cells: Rows) -> list[_Row]:
    files = _Files(table)
    first: dict[Path, _Row] = {}
    spelt: dict[str, str] = {}
    missing = []
    for line, typed in cells.items():
        image = typed[0]
        name, split, group = ("" if cell.casefold() in MISSING else cell for cell in typed[1:])
        if not (image and name):
            raise InputError(
                f"{table}, line {line} lacks its image or its class. Fill it in, or remove the row."
            )
        if not (path := files.find(image, name, line)):
            missing.append(f"{image!r} in line {line}")
            continue
        group = spelt.setdefault(_group_key(group), printable(group))
        row = _Row(line, path, printable(name), split, group)
        if (other := first.setdefault(path, row))[1:] != row[1:]:
            raise InputError(f"{table}, line {line} contradicts line {other.line}. Keep one.")
    if missing:
        raise InputError(
            f"{table}: there is no file for {len(missing):,} of its rows, such as "
            f"{', '.join(missing[:NAMED])}. Give each image's path, whole or from the table's "
            "folder."
        )
    return list(first.values())


def _group_key(group: str) -> str:
    """`Plant_007` and `plant 7.0` are one subject. Taking two subjects for one does no harm."""
    text = re.sub(r"(?<=\d)[.,]0+$", "", printable(group).casefold())
    parts = re.findall(r"\d+|[^\W\d_]+", text)
    return " ".join(str(int(part)) if part.isdecimal() else part for part in parts) or text


class _Files:
    """The file that a cell names: by its path, with or without its ending, or by its name alone."""

    def __init__(self, table: Path) -> None:
        self.table = table
        self.folder = table.absolute().parent
        self.by_stem = cache(_by_stem)

    @cached_property
    def finder(self) -> ImageFinder:
        files = [path for path in images_under(self.folder) if ENDING.search(path.name)]
        images = [
            KnownImage(printable(path.relative_to(self.folder).as_posix()), "", "", path)
            for path in files
        ]
        return ImageFinder(images, self.folder)

    def find(self, cell: str, class_name: str, line: int) -> Path | None:
        path = Path(os.path.normpath(self.folder / os.path.expanduser(cell.replace("\\", "/"))))  # noqa: PTH111
        if os.path.isfile(path):  # noqa: PTH113, which takes any text
            return path
        found = self.by_stem(path.parent).get(path.name)
        found = found or [Path(str(self.finder.images[n].path)) for n in self.finder.named(cell)]
        found = [path for path in found if class_name in path.parts] or found
        if len(found) > 1:
            raise InputError(
                f"{self.table}, line {line}: both {found[0]} and {found[1]} are named {cell!r}. "
                "Give the whole path."
            )
        return found[0] if found else None


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in entries(folder) if os.path.isdir(folder) else ():  # noqa: PTH112, as above
        if ENDING.search(path.name):
            found.setdefault(path.stem, []).append(path)
    return found


def _tested(table: Path, rows: list[_Row]) -> set[int]:
    """The lines that test. With three splits, validation trains too."""
    roles = {row.line: role_of(row.split) for row in rows}
    for row in (row for row in rows if not roles[row.line]):
        raise InputError(
            f"{table}, line {row.line}: the split {row.split!r} is not train, val or test. Mend "
            "it, or do without that column by --set columns.split=null."
        )
    held = "test" if "test" in roles.values() else "val"
    if held not in roles.values():
        raise InputError(f"{table} has no row of the split test. Add some, or remove that column.")
    tested = {line for line, role in roles.items() if role == held}
    first: dict[str, int] = {}
    for row in (row for row in rows if row.group):
        other = first.setdefault(row.group, row.line)
        if (other in tested) != (row.line in tested):
            raise InputError(
                f"{table}: the group {row.group!r} both trains and tests, in lines {other} and "
                f"{row.line}. Give it one split, or add --set columns.split=null or "
                "--set columns.group=null."
            )
    return tested
