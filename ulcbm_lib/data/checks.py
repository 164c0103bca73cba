"""A file in which a person says which concepts some training images show."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.names import concept_text, nearest
from ulcbm_lib.data.sheets import read_columns
from ulcbm_lib.errors import InputError

ANSWERS = dict.fromkeys(["1", "1.0", "yes", "y", "true", "present"], True)
ANSWERS |= dict.fromkeys(["0", "0.0", "no", "n", "false", "absent"], False)


@dataclass(frozen=True)
class Checks:
    path: Path
    dataset: Dataset
    answers: dict[tuple[int, str], tuple[bool, int]]  # (image, concept): (present, line)

    @classmethod
    def read(cls, path: Path, dataset: Dataset) -> "Checks":
        """The columns are image, concept and present. A row with no answer is not checked."""
        named = defaultdict(list)
        for index, picture in enumerate([*dataset.train.pictures, *dataset.test.pictures]):
            for name in {_key(picture.name), _key(picture.name).rpartition("/")[2]}:
                named[name].append(index)
        answers: dict[tuple[int, str], tuple[bool, int]] = {}
        for line, row in read_columns(path, ["image", "concept", "present"]).items():
            image, concept, answer = row[0], concept_text(row[1]), row[2].casefold()
            where = f"{path}, line {line}"
            if not answer:
                continue
            if answer not in ANSWERS:
                raise InputError(f"{where}: present is {row[2]!r}. Write yes or no, or 1 or 0.")
            if not (image and concept):
                raise InputError(f"{where} lacks its image or its concept. Fill it in.")
            pair = _find(image, named, dataset, where), concept
            earlier, first = answers.setdefault(pair, (ANSWERS[answer], line))
            if earlier != ANSWERS[answer]:
                raise InputError(
                    f"{where} contradicts line {first} on {concept!r} in {image!r}. Keep one."
                )
        return cls(path, dataset, answers)

    @property
    def images(self) -> list[int]:
        return sorted({image for image, _ in self.answers})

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


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()


def _nearest(name: str, names: Iterable[str]) -> str:
    return f" (the nearest is {nearest(name, names)!r})"


def _find(image: str, named: dict[str, list[int]], dataset: Dataset, where: str) -> int:
    found, train = named.get(_key(image), []), dataset.train.pictures
    if not found:
        hint = _nearest(image, [picture.name for picture in train])
        raise InputError(f"{where}: {dataset.name} has no image {image!r}{hint}. Mend the name.")
    if found[0] >= len(train):
        raise InputError(f"{where}: {image!r} is a test image. Check training images only.")
    if len(found) > 1:
        raise InputError(
            f"{where}: {len(found)} images are named {image!r}. "
            f"Give the whole name, as in {train[found[0]].name!r}."
        )
    return found[0]
