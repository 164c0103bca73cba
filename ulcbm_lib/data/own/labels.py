"""A file of people's answers, matched to the images that they are about."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ulcbm_lib.data import limits
from ulcbm_lib.data.own.boxes import Box, Size, as_shares
from ulcbm_lib.data.own.finder import ImageFinder, Row
from ulcbm_lib.data.own.photos import read_photo, upright_size
from ulcbm_lib.data.own.sheets import read_table
from ulcbm_lib.data.own.tables import PIXELS, by_answer, by_image
from ulcbm_lib.errors import InputError

Pair = tuple[int, str]  # an image and a concept
Answers = dict[Pair, bool]
Boxes = dict[Pair, list[list[float]]]  # as shares of the image


@dataclass
class Labels:
    path: Path
    rows: list[Row]
    unused: list[str]  # columns that hold no concept
    answers: Answers = field(default_factory=dict)
    boxes: Boxes = field(default_factory=dict)
    lines: dict[Pair, int] = field(default_factory=dict)  # also of questions with no answer
    strays: list[Row] = field(default_factory=list)  # with an answer, and about no image

    @property
    def remarks(self) -> str:
        said = f" Not read as concepts: {', '.join(self.unused)}." if self.unused else ""
        if self.strays:
            first = self.strays[0]
            of_class = f" of the class {first.class_name!r}" if first.class_name else ""
            said += (
                f" {len({(row.image, row.class_name) for row in self.strays}):,} of its images are "
                f"not in the folder, or have been replaced, such as {first.image!r}{of_class} in "
                f"line {first.line}."
            )
        return said


def read_labels(path: Path, find: ImageFinder, required: bool = True) -> Labels:
    """A file that is `required` must hold some answer."""
    read = read_table(path, lambda rows: by_answer(path, rows) or by_image(path, rows, find))
    labels = Labels(path, *(read or ([], [])))
    if len({concept for row in labels.rows for concept in row.answers}) > limits.CONCEPTS:
        raise InputError(f"{path} has more than the limit of {limits.CONCEPTS:,} concepts.")
    names: dict[str, str] = {}
    size_of = cache(lambda file: upright_size(file, read_photo(file)))
    drawn: dict[int, tuple[Box, Size]] = {}  # by line, as is the next
    boxed: dict[int, Pair] = {}
    for row in labels.rows:
        where = f"{path}, line {row.line}"
        other = names.setdefault(row.mark, row.image)
        both = find.named(other), find.named(row.image)
        if row.mark and all(both) and set(both[0]).isdisjoint(both[1]):
            raise InputError(
                f"{where}: {row.image!r} has the {PIXELS} of {other!r}. Sort all columns "
                f"together, and leave {PIXELS} empty in a row that you add."
            )
        if (image := find(row, where)) is None:
            if any(said is not None for said in row.answers.values()):
                labels.strays.append(row)
            continue
        for concept, present in row.answers.items():
            if (pair := (image, concept)) not in labels.answers:
                labels.lines[pair] = row.line
            if present is not None and labels.answers.setdefault(pair, present) != present:
                raise InputError(
                    f"{where} contradicts line {labels.lines[pair]} on {concept!r}. Keep one."
                )
            if row.box and (file := find.images[image].path):
                drawn[row.line] = row.box, size_of(file)
                boxed[row.line] = pair
    for line, shares in as_shares(path, drawn).items():
        labels.boxes.setdefault(boxed[line], []).append(shares)
    if read is None or (required and not labels.answers):
        raise InputError(
            f"{path} labels no image of {find.root}.{labels.remarks} Give it a header, and a "
            f"column called image, with names such as {find.images[0].name!r}. Fill in yes or no."
        )
    return labels


def joined(files: Sequence[Labels]) -> tuple[Answers, Boxes]:
    """A later file's answer outranks an earlier one's. Boxes count where the answer is yes."""
    answers = {pair: present for file in files for pair, present in file.answers.items()}
    boxes = {
        pair: drawn for file in files for pair, drawn in file.boxes.items() if answers.get(pair)
    }
    return answers, boxes
