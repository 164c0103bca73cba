"""People's boxes in a table, in the forms and units that labelling tools write."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ulcbm_lib.data.own.words import filled
from ulcbm_lib.errors import InputError

CORNERS = "left", "top", "right", "bottom"
# The columns of each form of a box. Those that end in `height` give a size and no second corner.
FORMS = (
    CORNERS,
    ("x1", "y1", "right", "bottom"),
    ("x", "y", "x1", "y1"),
    ("centre_x", "centre_y", "width", "height"),
    ("left", "top", "width", "height"),
    ("x1", "y1", "width", "height"),
    ("x", "y", "width", "height"),
)
OVERHANG = 1.05  # how far a box may reach, as a share of its image
PERCENT, PIXELS = "%", "px"
UNIT = re.compile(r"%|(?<![a-z])(px|pixels?)(?![a-z])", re.IGNORECASE)

Size = tuple[float, float]  # width and height


class Box(NamedTuple):
    edges: Sequence[float]  # left, top, right and bottom
    unit: str = ""  # if the file states one
    image_size: Size | None = None  # if it states that


def form_in(roles: Collection[str]) -> Sequence[str]:
    return next((form for form in FORMS if set(form) <= set(roles)), ())


def size_in(roles: Collection[str]) -> Sequence[str]:
    """The columns of the photo's own size. Beside two corners, width and height are those."""
    if {"image_width", "image_height"} <= set(roles):
        return "image_width", "image_height"
    of_photo = {"width", "height"} <= set(roles) and "width" not in form_in(roles)
    return ("width", "height") if of_photo and form_in(roles) else ()


def box_in(cells: Mapping[str, str], headings: Mapping[str, str], where: str) -> Box:
    """Both are by their column's role."""
    form = form_in(cells)
    typed = [cells[role] for role in form]
    marks = (UNIT.search(cells[role]) or UNIT.search(headings[role]) for role in form)
    units = {PERCENT if mark[0] == PERCENT else PIXELS for mark in marks if mark}
    with suppress(ValueError):
        left, top, right, bottom = map(_number, typed)
        if form[0] == "centre_x":
            left -= right / 2
            top -= bottom / 2
        if form[-1] == "height":
            right += left
            bottom += top
        if left < right and top < bottom and len(units) < 2:
            box = Box([left, top, right, bottom], "".join(units))
            size = filled(dict(enumerate(cells[role] for role in size_in(cells))))
            typed += size.values()
            if len(size) < 2:
                return box
            width, height = map(_number, size.values())
            return box._replace(image_size=(width, height) if width and height else None)
    raise InputError(
        f"{where}: {', '.join(typed)} is no box. Give {', '.join(headings[r] for r in form)} as "
        "numbers from the top left corner, and any size as numbers too."
    )


def as_shares(path: Path, boxes: Mapping[int, tuple[Box, Size]]) -> dict[int, list[float]]:
    """Each line's box, which is given with its upright photo's size, as shares of that."""
    bare = [(box, size) for box, size in boxes.values() if not box.unit]
    largest = max((max(box.edges) for box, _ in bare), default=0)
    could_be_percent = OVERHANG < largest <= 100 * OVERHANG
    if could_be_percent and any(max(size) > 100 * OVERHANG for _, size in bare):
        raise InputError(
            f"The boxes in {path} may be in percent or in pixels, since none reaches beyond "
            f"{largest:g}. Add (%) or (px) to the heading of one of their columns."
        )
    shares = {}
    for line, (box, size) in boxes.items():
        if box.unit == PERCENT:
            whole: Size = (100, 100)
        elif not box.unit and largest <= OVERHANG:
            whole = (1, 1)
        else:
            if not box.unit and max(box.edges) <= OVERHANG:
                raise InputError(
                    f"{path}, line {line} has shares, and others do not. Use one unit."
                )
            whole = _stated_size(box, size, f"{path}, line {line}")
        edges = [edge / side for edge, side in zip(box.edges, whole * 2, strict=True)]
        if max(edges) > OVERHANG or min(edges) < 1 - OVERHANG:
            raise InputError(
                f"{path}, line {line}: the box is outside its image of {whole[0]:g} by "
                f"{whole[1]:g}. Give the boxes for the photos as they are now."
            )
        shares[line] = [min(max(edge, 0), 1) for edge in edges]
    return shares


def _stated_size(box: Box, size: Size, where: str) -> Size:
    """A photo may have been scaled since its boxes were drawn, but not turned or cropped."""
    if not box.image_size:
        return size
    width, height = box.image_size
    if not 1 / OVERHANG < (width / height) / (size[0] / size[1]) < OVERHANG:
        raise InputError(
            f"{where} is for an image of {width:g} by {height:g}, and the upright photo is "
            f"{size[0]:g} by {size[1]:g}. Give the boxes for the photos as they are now."
        )
    return box.image_size


def _number(cell: str) -> float:
    return float(UNIT.sub("", cell).replace(",", "."))
