"""A file in which a person says which concepts some training images show."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.sheets import Rows, read_table, under_header
from ulcbm_lib.errors import InputError

COLUMNS, PIXELS = ("image", "concept", "present"), "pixel_id"
# Besides people's words, those that spreadsheets write for true and false in their languages.
YES = "1 yes y t true present ja oui sí si wahr vrai verdadero vero verdadeiro waar sant sand sann "
YES += "tosi prawda pravda igaz doğru истина"
NO = "0 no n f false absent nein non nee falsch faux falso onwaar falskt falsk usann epätosi "
NO += "fałsz nepravda hamis yanliş yanlış ложь"
ANSWERS = dict.fromkeys(YES.split(), True) | dict.fromkeys(NO.split(), False)

Seen = Mapping[str, Collection[str]]  # name: the mark of each picture that runs have met under it


def sheet_rows(path: Path) -> Rows | None:
    """Each row's image, concept, answer and the mark of its pixels. None for another shape."""

    def is_data(cells: list[str]) -> bool:
        named = re.search(r"[/\\]|\.\w+$", cells[0])
        return bool(cells[0] and cells[1] and (named or answer_of(cells[2]) is not None))

    return read_table(path, lambda rows: under_header(path, rows, COLUMNS, is_data, [PIXELS]))


def read_sheet(path: Path) -> Rows:
    if (rows := sheet_rows(path)) is None:
        raise InputError(f"{path} has no header. Put a line with {', '.join(COLUMNS)} above it.")
    return rows


class Finder:
    """The training image that a row is about. A row follows its pixels where they are known."""

    def __init__(self, dataset: Dataset, seen: Seen) -> None:
        self.dataset, self.seen = dataset, {name_key(name): marks for name, marks in seen.items()}
        self.pictures = [*dataset.train.pictures, *dataset.test.pictures]
        self.marked = {picture.mark: index for index, picture in enumerate(dataset.train.pictures)}
        self.skipped = {spelling for name in dataset.skipped for spelling in _spellings(name)}
        self.named = defaultdict(list)
        for index, picture in enumerate(self.pictures):
            for name in _spellings(picture.name):
                self.named[name].append(index)

    def __call__(self, image: str, mark: str, where: str) -> int | None:
        """None if that picture is no training image any more, or its name has had several."""
        found, train = self.named.get(name_key(image), []), self.dataset.train.pictures
        name = name_key(self.pictures[found[0]].name if len(found) == 1 else image)
        if marks := [mark.lower()] if mark else list(self.seen.get(name, ())):
            return self.marked.get(marks[0]) if len(marks) == 1 else None
        if not found and name in self.skipped:
            return None
        if not found:
            hint = _nearest(image, [picture.name for picture in train])
            raise InputError(
                f"{where}: {self.dataset.name} has no image {image!r}{hint}. Mend the name."
            )
        if found[0] >= len(train) and self.dataset.sides:  # our draw, which nobody could foresee
            return None
        if found[0] >= len(train):
            raise InputError(f"{where}: {image!r} is a test image. Check training images only.")
        if len(found) > 1:
            raise InputError(
                f"{where}: {len(found)} images are named {image!r}. "
                f"Give the whole name, as in {train[found[0]].name!r}."
            )
        return found[0]


@dataclass(frozen=True)
class Checks:
    path: Path
    dataset: Dataset
    answers: dict[tuple[int, str], tuple[bool, int]]  # (image, concept): (present, line)
    strays: list[str]  # the image of each answer that is about no training image of today

    @classmethod
    def read(cls, path: Path, dataset: Dataset, seen: Seen | None = None) -> "Checks":
        """The columns are image, concept and present. A row with no answer is not checked."""
        find, checks = Finder(dataset, seen or {}), cls(path, dataset, {}, [])
        names: dict[str, str] = {}
        for line, (image, phrase, word, mark) in read_sheet(path).items():
            where, concept, answer = f"{path}, line {line}", concept_text(phrase), answer_of(word)
            if not word:
                continue
            if answer is None:
                raise InputError(f"{where}: present is {word!r}. Write yes or no, or 1 or 0.")
            if not (image and concept):
                raise InputError(f"{where} lacks its image or its concept. Fill it in.")
            if mark and name_key(names.setdefault(mark, image)) != name_key(image):
                raise InputError(
                    f"{where}: {image!r} has the {PIXELS} of {names[mark]!r}. Sort all columns "
                    f"together, and leave {PIXELS} empty in a row that you add."
                )
            if (index := find(image, mark, where)) is None:
                checks.strays.append(image)
                continue
            earlier, first = checks.answers.setdefault((index, concept), (answer, line))
            if earlier != answer:
                raise InputError(
                    f"{where} contradicts line {first} on {concept!r} in {image!r}. Keep one."
                )
        return checks

    @property
    def images(self) -> list[int]:
        return sorted({image for image, _ in self.answers})

    @property
    def summary(self) -> str:
        read = (
            f"Read {len(self.answers):,} answers on {len(self.images):,} images from {self.path}."
        )
        if not self.strays:
            return read
        return (
            f"{read} Left out {len(self.strays):,} on pictures that were replaced, removed or "
            f"skipped, or that are test images, such as {self.strays[0]!r}."
        )

    def known(self, pools: Sequence[Sequence[str]], asked: Collection[str] = ()) -> np.ndarray:
        """[training images, largest pool]: 1 present, 0 absent, -1 not checked.

        `pools` are the classes'. A concept outside its image's pool can never get a label, so its
        row is left out: it would only dilute the share of false labels. That goes too for a
        concept that a run `asked` about, and that has been dropped since.
        """
        concepts = {concept for pool in pools for concept in pool}
        known = np.full((len(self.dataset.train), max(map(len, pools))), -1)
        for (image, concept), (present, line) in self.answers.items():
            if concept not in concepts and concept not in asked:
                raise InputError(
                    f"{self.path}, line {line}: no class has the concept {concept!r}"
                    f"{_nearest(concept, concepts)}. Mend the name, or remove the row."
                )
            if concept in (pool := pools[self.dataset.train.classes[image]]):
                known[image, pool.index(concept)] = present
        if not (known == 0).any():
            raise InputError(
                f"{self.path} marks no candidate of an image's own class as absent, so it cannot "
                "show a false label. Add the absent concepts too."
            )
        return known


def answer_of(word: str) -> bool | None:
    return ANSWERS.get(re.sub(r"[.,]0*$", "", unicodedata.normalize("NFKC", word).casefold()))


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()


def _spellings(name: str) -> set[str]:
    return {name_key(name), name_key(name).rpartition("/")[2]}


def _nearest(name: str, names: Iterable[str]) -> str:
    return f" (the nearest is {nearest(name, names)!r})"
