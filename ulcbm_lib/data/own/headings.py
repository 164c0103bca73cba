"""What a column's heading says that it holds. Every reader of a table asks here."""

import re
from collections.abc import Sequence
from functools import lru_cache

IMAGE = {"image", "img", "photo", "picture", "file", "filename", "filepath", "fname", "path"}
CLASS = {"class", "classe", "label", "category", "species", "target", "classname"}
SPLIT = {"split", "subset", "set", "partition"}
GROUP = {"group", "patient", "subject", "participant", "individual", "donor"}
# These may be a concept or a class, and are a group only with a word of `NUMBERING`.
GROUP_IF_NUMBERED = {"lesion", "animal", "plant", "person", "specimen", "case", "slide", "video"}
NUMBERING = {"id", "index", "idx", "no", "nr", "number", "code"}
REMARK = {"fold", "batch", "annotator", "rater", "labeller", "labeler", "reviewer", "date", "time"}
REMARK |= {"timestamp", "note", "comment", "remark", "source", "unnamed"}
FILLER = {"name", "pixel", "cv", "true", "data"}
KNOWN = IMAGE | CLASS | SPLIT | GROUP | NUMBERING | REMARK | FILLER

# Headings that mean one thing, without their case, spaces and punctuation.
EXACT = {
    "concept": {"concept"},
    "present": {"present", "value", "answer"},
    "pixel_id": {"pixelid"},
    "left": {"left", "xmin", "minx"},
    "top": {"top", "ymin", "miny"},
    "right": {"right", "xmax", "maxx", "x2"},
    "bottom": {"bottom", "ymax", "maxy", "y2"},
    "x": {"x", "x0"},
    "y": {"y", "y0"},
    "x1": {"x1"},  # the left edge beside x2, and the right one beside x0
    "y1": {"y1"},
    "centre_x": {"cx", "xc", "xcenter", "xcentre", "centerx", "centrex"},
    "centre_y": {"cy", "yc", "ycenter", "ycentre", "centery", "centrey"},
    "width": {"width", "w"},
    "height": {"height", "h"},
    "image_width": {"imagewidth", "imgwidth", "originalwidth"},
    "image_height": {"imageheight", "imgheight", "originalheight"},
}
GEOMETRY = EXACT.keys() - {"concept", "present", "pixel_id"}


def words_of(heading: str) -> list[str]:
    """`Class names (Latin)` and `className` -> `class` and `name`."""
    bare = re.sub(r"\(.*\)|\[.*\]|[?:*].*", "", heading)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold()
    words = re.findall(r"[^\W\d_]+|\d+", spaced)
    return [word if word == "species" else re.sub(r"(?<=\w\w[^s])s$", "", word) for word in words]


@lru_cache(maxsize=4096)  # a search for the header asks about every cell
def role_of_heading(heading: str) -> str | None:
    """A key of `EXACT`, or image, class, split, group, number or remark. None for a concept."""
    parts = words_of(heading)
    joined = "".join(word for word in parts if word not in ("box", "bbox", "name", "px"))
    for role, spellings in EXACT.items():
        if joined in spellings:
            return role
    words = {word for word in parts if not word.isdigit()}
    if words & GROUP_IF_NUMBERED and words & NUMBERING and len(words) == 2:
        return "group"
    if not words <= KNOWN:
        return None
    roles = {"remark": REMARK, "group": GROUP, "split": SPLIT, "class": CLASS, "image": IMAGE}
    roles["number"] = NUMBERING - {"no"}
    return next((role for role, own in roles.items() if words & own), None)


def places_of(role: str, header: Sequence[str]) -> list[int]:
    return [place for place, heading in enumerate(header) if role_of_heading(heading) == role]


def plainest(role: str, header: Sequence[str]) -> list[int]:
    """`places_of`, where `class` outranks `label`, and `label` outranks `label_id`."""
    places = places_of(role, header)
    exact = [place for place in places if words_of(header[place]) == [role]]
    unnumbered = [place for place in places if NUMBERING.isdisjoint(words_of(header[place]))]
    return exact or unnumbered or places
