"""A table of images and their classes, and perhaps of their splits and groups."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ulcbm_lib import limits
from ulcbm_lib.app.inputs.layout import (
    MIN_IMAGES,
    Layout,
    printable,
    read_layout,
    require_images,
    role_of,
)
from ulcbm_lib.app.inputs.sheets import WORKBOOKS, read_table, under_header
from ulcbm_lib.app.inputs.splits import TEST_SHARE
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import digest


class _Row(NamedTuple):
    line: int
    path: Path
    class_name: str
    split: str
    group: str


def layout_of(images: Path, training: bool = True) -> Layout:
    """Of a folder of classes, or of a table. Only for `training` is a table checked and split."""
    if images.is_dir() or images.suffix.lower() not in (".csv", ".tsv", ".txt", *WORKBOOKS):
        return read_layout(images)
    rows = _rows(images)
    layout = Layout(Path(os.path.commonpath([row.path.parent for row in rows])))
    layout.train = {name: [] for name in sorted({row.class_name for row in rows})}
    if training and not 2 <= len(layout.train) <= limits.CLASSES:
        raise InputError(
            f"{images} has {len(layout.train):,} classes. Give 2 to {limits.CLASSES:,}."
        )
    tested = set[int]()
    if any(row.split for row in rows):
        tested = _by_split(images, rows)
    elif training and any(row.group for row in rows):
        tested = _by_group(images, rows)
        layout.notes.append("About a fifth of the groups were set apart for testing.")
    for row in rows:
        side = layout.test if row.line in tested else layout.train
        side.setdefault(row.class_name, []).append(row.path)
    for name, paths in layout.train.items() if training else ():
        require_images(images, name, len(paths), "training images")
    return layout


def _rows(table: Path) -> list[_Row]:
    """A relative path starts at the table's folder."""

    def path_of(cell: str) -> Path:
        return Path(
            os.path.normpath(table.absolute().parent / Path(cell.replace("\\", "/")).expanduser())
        )

    def is_data(cells: list[str]) -> bool:
        return os.path.isfile(path_of(cells[0]))  # noqa: PTH113, which takes any text

    optional = "split", "group"
    found = read_table(
        table, lambda r: under_header(table, r, ["image", "class"], is_data, optional)
    )
    if not found:
        raise InputError(f"{table} needs the columns image and class, and a row for each image.")
    first: dict[Path, _Row] = {}
    for line, (image, name, split, group) in found.items():
        row = _Row(line, path_of(image), printable(name), split, printable(group))
        if not (image and name):
            raise InputError(f"{table}, line {line} lacks its image or its class. Fill it in.")
        if not is_data([image]):
            raise InputError(
                f"{table}, line {line}: there is no file {row.path}. Give each image's path, "
                "whole or from the table's folder."
            )
        if (other := first.setdefault(row.path, row))[1:] != row[1:]:
            raise InputError(f"{table}, line {line} contradicts line {other.line}. Keep one.")
    return list(first.values())


def _by_split(table: Path, rows: list[_Row]) -> set[int]:
    """The lines that test. With three splits, validation trains too."""
    roles = {row.line: role_of(row.split) for row in rows}
    for row in (row for row in rows if not roles[row.line]):
        raise InputError(
            f"{table}, line {row.line}: the split {row.split!r} is not train, val or test."
        )
    held = "test" if "test" in roles.values() else "val"
    if held not in roles.values():
        raise InputError(f"{table} has no row of the split test. Add some, or remove that column.")
    first: dict[str, int] = {}
    for row in (row for row in rows if row.group):
        if (roles[other := first.setdefault(row.group, row.line)] == held) != (
            roles[row.line] == held
        ):
            raise InputError(
                f"{table}: the group {row.group!r} both trains and tests, in lines {other} and "
                f"{row.line}. Give it one split, or remove the column split."
            )
    return {line for line, role in roles.items() if role == held}


def _by_group(table: Path, rows: list[_Row]) -> set[int]:
    """The lines that test. A group tests by a hash of its name, or for a class that has no other.

    It never does if that would leave a class too few training images. An empty cell is a group.
    """
    groups: dict[str, list[_Row]] = {}
    for row in rows:
        groups.setdefault(digest(row.group or row.path.name), []).append(row)
    whole = Counter(row.class_name for row in rows)
    left, tested = whole.copy(), set[int]()
    for key, members in sorted(groups.items()):
        taken = Counter(row.class_name for row in members)
        wanted = int(key[:8], 16) < TEST_SHARE * 16**8 or any(left[k] == whole[k] for k in taken)
        if wanted and all(left[k] - n >= max(MIN_IMAGES, whole[k] / 2) for k, n in taken.items()):
            left -= taken
            tested |= {row.line for row in members}
    if not tested:
        raise InputError(
            f"No group of {table} can be spared for testing. Add groups, or a column split."
        )
    return tested
