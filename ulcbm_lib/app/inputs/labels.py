"""A file of people's answers, matched to the images that they are about."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ulcbm_lib import limits
from ulcbm_lib.app.inputs.finder import ImageFinder, Row
from ulcbm_lib.app.inputs.photos import read_photo, upright_size
from ulcbm_lib.app.inputs.sheets import read_table
from ulcbm_lib.app.inputs.tables import PIXELS, by_answer, by_image
from ulcbm_lib.errors import InputError

Pair = tuple[int, str]  # an image and a concept
Answers = dict[Pair, bool]
Boxes = dict[Pair, list[list[float]]]  # as shares of the image
OVERHANG = 1.05  # how far a box may reach, as a share of its image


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
        said = f" Not read as concepts: {', '.join(self.unused)}." * bool(self.unused)
        if self.strays:
            first = self.strays[0]
            said += (
                f" {len({(row.image, row.class_name) for row in self.strays}):,} of its images are "
                f"not in the folder, or have been replaced, such as {first.image!r}"
                + f" of the class {first.class_name!r}" * bool(first.class_name)
                + f" in line {first.line}."
            )
        return said


def read_labels(path: Path, find: ImageFinder, required: bool = True) -> Labels:
    """A file that is `required` must hold some answer."""
    read = read_table(path, lambda rows: by_answer(path, rows) or by_image(path, rows, find))
    labels, names = Labels(path, *(read or ([], []))), dict[str, str]()
    if len({concept for row in labels.rows for concept in row.answers}) > limits.CONCEPTS:
        raise InputError(f"{path} has more than the limit of {limits.CONCEPTS:,} concepts.")
    sizes: dict[int, tuple[int, int]] = {}
    for row in labels.rows:
        where, other = f"{path}, line {row.line}", names.setdefault(row.mark, row.image)
        both = find.named(other), find.named(row.image)
        if row.mark and all(both) and set(both[0]).isdisjoint(both[1]):
            raise InputError(
                f"{where}: {row.image!r} has the {PIXELS} of {other!r}. Sort all columns "
                f"together, and leave {PIXELS} empty in a row that you add."
            )
        if (image := find(row, where)) is None:
            labels.strays += [row] * any(said is not None for said in row.answers.values())
            continue
        for concept, present in row.answers.items():
            if (pair := (image, concept)) not in labels.answers:
                labels.lines[pair] = row.line
            if present is not None and labels.answers.setdefault(pair, present) != present:
                raise InputError(
                    f"{where} contradicts line {labels.lines[pair]} on {concept!r}. Keep one."
                )
            if row.box and (file := find.images[image].path):
                if image not in sizes:
                    sizes[image] = upright_size(file, read_photo(file))
                labels.boxes.setdefault(pair, []).append(_shares(row.box, sizes[image], where))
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


def _shares(box: Sequence[float], size: tuple[int, int], where: str) -> list[float]:
    shares = [x / side for x, side in zip(box, size * 2, strict=True)]
    if max(shares) > OVERHANG or min(shares) < 1 - OVERHANG:
        raise InputError(
            f"{where}: the box is outside its image of {size[0]} by {size[1]} pixels. Give the "
            "boxes for the photos as they are now."
        )
    return [min(max(share, 0), 1) for share in shares]
