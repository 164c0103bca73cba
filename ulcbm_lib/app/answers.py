"""All that people have said of the training images: labels, a checked sheet, and corrections."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch
from torch import Tensor

from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.own.finder import ImageFinder, Marks
from ulcbm_lib.data.own.labels import Answers, Labels, Pair, joined, read_labels
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.bound import Bound
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.presence import too_few_checked
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.paths import LABELS

NAMED = 40  # concepts in one line


class Annotations:
    """Where two sources disagree, corrections outrank the sheet, and the sheet the labels.

    It reads the files at once. `fit_to` then sets their answers against each class's concepts.
    """

    def __init__(self, dataset: Dataset, settings: Settings, files: ReviewFiles) -> None:
        self.dataset = dataset
        self.settings = settings
        self.notes: list[str] = []
        self.reviews = [files]  # and those of the run that the sheet lies in
        if settings.checked:
            self.reviews.append(ReviewFiles(Path(settings.checked).expanduser().parent))
        self.files: dict[str, Labels] = {}
        self.read: list[Labels] = []
        self.labels: Answers = {}
        for file in settings.label_files:
            later = self._read("labels", file)
            if count := sum(self.labels.get(pair, said) != said for pair, said in later.items()):
                self.notes.append(f"It outranks an earlier file on {count:,} answers.")
            self.labels |= later
        seen = {name: marks for run in self.reviews for name, marks in run.seen(dataset).items()}
        self.checks = self._read("answers", settings.checked, seen)
        saved = files.out / LABELS
        if saved.exists() and not any(saved.samefile(file.path) for file in self.read):
            self.corrections = self._read("corrections", str(saved))
        else:
            self.corrections = {}
        self.checked_images = sorted({image for image, _ in self.checks})
        self.concepts: list[str] = []
        self.answers: Answers = {}
        self.unbounded = list[tuple[str, str]]()  # classes' concepts that the sheet lacks
        if settings.control == "false_presence":
            if not settings.checked:
                raise InputError(
                    "control=false_presence needs a filled sheet. Give --checked FILE."
                )
            if problem := too_few_checked(len(self.checked_images), settings.alpha.false_presence):
                raise InputError(f"{self.files['answers'].path}: {problem} {self.notes[-1]}")

    @property
    def names_concepts(self) -> bool:
        """Whether labels give the model concepts, so that it needs no lists."""
        return bool(self.labels or self._typed())

    def fit_to(self, pools: Lists) -> None:
        listed = {concept for pool in pools.values() for concept in pool}
        if self.settings.checked:
            self._fit_sheet(pools, listed)
        answers = self.labels | self.checks | self.corrections
        shortened = {read_phrase(phrase).checked for phrase in listed}
        new = ({concept for _, concept in self.labels} | self._typed()) - listed
        denied = {concept for (_, concept), present in answers.items() if not present}
        if always := new - denied - shortened:
            self.notes.append(f"No concept, since no image is said to lack it: {some(always)}.")
        yeses = Counter(concept for (_, concept), present in answers.items() if present)
        noes = Counter(concept for (_, concept), present in answers.items() if not present)
        if rare := {one for one in new & denied if min(yeses[one], noes[one]) < Config.enough}:
            self.notes.append(
                f"No concept until {Config.enough} images have it, and as many not: {some(rare)}."
            )
        if given := (new & denied) - rare:
            self.notes.append(f"The labels give these concepts: {some(given)}.")
        concepts = listed | (new & denied) | (shortened & {concept for _, concept in answers})
        self.concepts = sorted(concepts)
        self.answers = {pair: present for pair, present in answers.items() if pair[1] in concepts}
        if dropped := {concept for _, concept in self.corrections} - concepts - always:
            self.notes.append(f"Corrections are left out for dropped concepts: {some(dropped)}.")
        if self.labels and not (listed or any(self.answers.values())):
            raise InputError(
                "The labels say both yes and no of no concept in the training images. Add some, or "
                f"give --concepts. {' '.join(self.notes)}"
            )
        confirmed = {self._of_class(pair) for pair, present in self.answers.items() if present}
        if added := [(name, c) for name, c in confirmed if c in listed and c not in pools[name]]:
            self.notes.append(
                f"Labels say yes to these, which the class does not list: {for_classes(added)}."
            )

    def table(self, answers: Answers) -> Tensor:
        """[training images, concepts]: 1 present, 0 absent, and -1 where nobody has looked."""
        table = torch.full((len(self.dataset.train), len(self.concepts)), -1, dtype=torch.int8)
        cells = table.numpy()
        column = {concept: n for n, concept in enumerate(self.concepts)}
        for (image, concept), present in answers.items():
            cells[image, column[concept]] = present
        return table

    def task(self, pools: Lists) -> Task:
        rows = [
            [image, self.concepts.index(concept), *box]
            for (image, concept), boxes in joined(self.read)[1].items()
            if self.answers.get((image, concept))
            for box in boxes
        ]
        listed = [
            [concept in pool for concept in self.concepts] for pool in map(set, pools.values())
        ]
        return Task(
            torch.tensor(self.dataset.train.classes),
            self.concepts,
            torch.tensor(listed, dtype=torch.bool),
            self.table(self.answers),
            torch.tensor(rows).view(-1, 6),
        )

    def bound(self, originals: Photos) -> Bound | None:
        """The sheet's answers, whose images and concepts are random, and the level."""
        if self.settings.control == "paper":
            return None
        return Bound(self.table(self.checks), self.settings.alpha.false_presence, originals)

    def each(self) -> Iterator[tuple[str, str, str, bool, bool]]:
        """Every answer: its concept, its photo's class and name, yes or no, and if it teaches."""
        images = ImageFinder.of(self.dataset).images
        for pair, present in joined(self.read)[0].items():
            image = images[pair[0]]
            yield pair[1], image.class_name, image.name, present, pair in self.answers

    def _read(self, kind: str, file: str | None, seen: Marks | None = None) -> Answers:
        """The answers on training images."""
        if not file:
            return {}
        find = ImageFinder.of(self.dataset, seen)
        read = read_labels(Path(file).expanduser(), find, required=kind != "corrections")
        self.files[kind] = read
        self.read.append(read)
        count = len(self.dataset.train)
        train = {pair: present for pair, present in read.answers.items() if pair[0] < count}
        teaching = {image for image, _ in train}
        note = f"Read {len(train):,} {kind} on {len(teaching):,} training images"
        note += f" from {read.path.name}."
        if read.boxes:
            note += f" It has {sum(map(len, read.boxes.values())):,} boxes."
        if others := {image for image, _ in read.answers if image >= count}:
            note += f" Those on {len(others):,} test or skipped images do not train."
        self.notes.append(note + read.remarks)
        return train

    def _typed(self) -> set[str]:
        """The concepts that a person put in the explorer's file. Its own rows have a mark."""
        rows = self.files["corrections"].rows if self.corrections else []
        typed = {concept for row in rows if not row.mark for concept in row.answers}
        return typed & {concept for _, concept in self.corrections}

    def _fit_sheet(self, pools: Lists, listed: set[str]) -> None:
        """An answer counts while its image's class lists its concept."""
        sheet = self.files["answers"]
        if not listed:
            raise InputError("--checked needs each class's concepts. Give --concepts, or --labels.")
        known = listed.union(*(run.record.get("asked", ()) for run in self.reviews))
        for pair in (pair for pair in self.checks if pair[1] not in known):
            raise InputError(
                f"{sheet.path}, line {sheet.lines[pair]}: no class has the concept {pair[1]!r} "
                f"(the nearest is {nearest(pair[1], listed)!r}). Mend the name, or remove the row."
            )
        pairs = _pairs(pools)
        answered = set(map(self._of_class, self.checks))
        if struck := answered - pairs:
            self.notes.append(f"Answers are left out for dropped concepts: {for_classes(struck)}.")
        self.checks = {pair: a for pair, a in self.checks.items() if self._of_class(pair) in pairs}
        if all(self.checks.values()):
            raise InputError(
                f"{sheet.path} marks no candidate of an image's own class as absent, so it cannot "
                "show a false label. Add the absent concepts too."
            )
        # Of the lists that sheets were drawn from, those that fit this one best.
        draws = [_pairs(drawn) for run in self.reviews for drawn in run.record.get("draws", [])]
        best = max((len(drawn & answered) for drawn in draws), default=0)
        fitting = [drawn for drawn in draws if len(drawn & answered) == best] or [set()]
        self.unbounded = sorted(pairs - answered - set.intersection(*fitting))

    def _of_class(self, pair: Pair) -> tuple[str, str]:
        return self.dataset.class_names[self.dataset.train.classes[pair[0]]], pair[1]


def _pairs(pools: Lists) -> set[tuple[str, str]]:
    return {(name, concept) for name, pool in pools.items() for concept in pool}


def for_classes(pairs: Iterable[tuple[str, str]]) -> str:
    return some(f"{concept} ({name})" for name, concept in pairs)


def some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    text = ", ".join(ordered[:NAMED])
    return f"{text}, and {len(ordered) - NAMED:,} more" if len(ordered) > NAMED else text
