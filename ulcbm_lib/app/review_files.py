"""The two files that a run hands its user to edit and give back. Neither is ever written over."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.data.own.boxes import CORNERS, PERCENT
from ulcbm_lib.data.own.concept_file import pools_as_yaml
from ulcbm_lib.data.own.finder import ImageFinder, Row
from ulcbm_lib.data.own.labels import Answers, read_labels
from ulcbm_lib.data.own.tables import COLUMNS, PIXELS
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import (
    FORMULA,
    content_hash,
    digest,
    is_edited,
    read_kept,
    write_bytes,
    write_json,
)
from ulcbm_lib.store.paths import CONCEPTS, HANDOUTS, LABELS, MANIFEST, SHEET

SHEET_IMAGES, SHEET_CONCEPTS = 25, 6


@dataclass(frozen=True)
class Sheet:
    name: str  # of its file
    rows: list[tuple[Picture, str]]
    answers: Mapping[tuple[Picture, str], bool] = field(default_factory=dict)  # known already
    edited: bool = False

    @property
    def content(self) -> bytes:
        said = self.answers
        return sheet_bytes(Row(0, p.name, {c: said.get((p, c))}, p.mark) for p, c in self.rows)


def sheet_bytes(rows: Iterable[Row], boxes: bool = False) -> bytes:
    words = {True: "yes", False: "no", None: ""}
    corners = CORNERS if boxes else ()
    lines = [[*COLUMNS, PIXELS, *corners]]
    for row in rows:
        box = [""] * len(corners)
        if row.box:
            unit = "" if row.mark and row.box.unit != PERCENT else row.box.unit
            box = [f"{edge:g}{unit}" for edge in row.box.edges]
        for concept, said in row.answers.items():
            cells = row.image, concept, words[said], row.mark
            lines.append([*(re.sub(f"^{FORMULA}", "'", cell) for cell in cells), *box])
    csv.writer(text := io.StringIO()).writerows(lines)
    return text.getvalue().encode("utf-8-sig")


def shuffled(picture: Picture, concepts: Iterable[str]) -> list[str]:
    """The order is a hash's, so it knows no score, and a dropped concept changes few rows."""
    return sorted(concepts, key=lambda concept: digest(picture.digest, concept))


class ReviewFiles:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.path = out / HANDOUTS
        self.record: dict[str, Any] = read_kept(self.path)

    def edited(self, name: str, ours: bytes = b"") -> bool:
        """`ours` is what this run would write, which needs no record to be recognised."""
        return is_edited(self.out / name, [*self.record.get(name, []), content_hash(ours)])

    def seen(self, dataset: Dataset) -> dict[str, list[str]]:
        """Each name that the run's sheets have held, and the marks of the pictures behind it.

        Format 1 stored no mark. But it ordered an image's rows as `shuffled` does, so the order
        tells whether the picture is still the same.
        """
        asked = defaultdict(list)
        seen = dict(self.record.get("seen", {}))
        for name, concept in self.record.get("rows", []):
            asked[name].append(concept)
        pictures = {picture.name: picture for picture in dataset.train.pictures}
        for name, concepts in asked.items():
            same = name in pictures and concepts == shuffled(pictures[name], concepts)
            seen[name] = [pictures[name].mark if same else "unknown"]
        return seen

    def copied(self, given: Lists, phrases: Lists) -> Lists:
        """The lists in the copy as a run wrote it. It now holds `phrases`.

        Formats 1 to 4 did not record them. They recorded all phrases that runs had used, and
        whether the copy was passed over, in which case its edits until then stay without effect.
        """
        if "copied" in self.record:
            return dict(self.record["copied"])
        if self.record.get("passed_over") == content_hash((self.out / CONCEPTS).read_bytes()):
            return phrases
        used = self.record.get("used", given)
        return {name: [c for c in pool if c in used.get(name, ())] for name, pool in given.items()}

    def added_since_copy(self, name: str) -> list[str]:
        """A class's phrases in the last run, which the copy has never held."""
        copied = self.record.get("copied", {}).get(name, ())
        return [c for c in self.record.get("from_file", {}).get(name, ()) if c not in copied]

    def write_pools(
        self,
        pools: Lists,
        source: str,
        found: Mapping[str, str] | None = None,
        run_id: str = "",
        copied: Lists | None = None,
    ) -> None:
        """A copy of what the run used. If it is edited, the record keeps what it first held."""
        if source != CONCEPTS:
            self.record["source"] = source
        content = pools_as_yaml(pools, self.record.get("source", source), found, run_id).encode()
        self.record["from_file"] = {} if copied is None else pools
        if not self.edited(CONCEPTS, content):
            self.record["copied"] = pools
        elif copied is not None:
            self.record["copied"] = copied
        self._write(CONCEPTS, content)
        write_json(self.path, self.record)

    def sheet(self, dataset: Dataset, pools: Lists, settings: Settings) -> Sheet:
        """Random training images, each with a random few of its class's candidates."""
        wanted = max(SHEET_IMAGES, 2 * images_needed(settings.alpha.false_presence))
        images = zip(dataset.train.pictures, dataset.train.classes, strict=True)
        listing = (image for image in images if pools[dataset.class_names[image[1]]])
        drawn = sorted(listing, key=lambda image: digest(settings.seed, image[0].digest))[:wanted]
        rows = [
            (picture, concept)
            for picture, label in drawn
            for concept in shuffled(picture, pools[dataset.class_names[label]])[:SHEET_CONCEPTS]
        ]
        return self._placed(Sheet(SHEET, rows), dataset, pools, settings)

    def extended(
        self,
        dataset: Dataset,
        pools: Lists,
        settings: Settings,
        checks: Answers,
        added: Collection[tuple[str, str]],
    ) -> Sheet | None:
        """A filled sheet, with rows for the classes' concepts that were `added` after it.

        They come as often as in a new sheet, and at least once if the class has an image in it.
        """
        answers = {(dataset.train.pictures[i], c): said for (i, c), said in checks.items()}
        rows = []
        met = set()
        for image in sorted({image for image, _ in checks}):
            picture = dataset.train.pictures[image]
            name = dataset.class_names[dataset.train.classes[image]]
            for rank, concept in enumerate(shuffled(picture, pools[name])):
                drawn = rank < SHEET_CONCEPTS or name not in met
                if (picture, concept) in answers or (drawn and (name, concept) in added):
                    rows.append((picture, concept))
            met.add(name)
        sheet = Sheet(SHEET, rows, answers)
        return self._placed(sheet, dataset, pools, settings) if len(rows) > len(answers) else None

    def write_sheet(self, sheet: Sheet, dataset: Dataset, pools: Lists) -> None:
        if not sheet.edited:
            self.note([picture for picture, _ in sheet.rows], dataset)
            # A copy of an earlier sheet may still come back.
            asked = {*self.record.get("asked", []), *(concept for _, concept in sheet.rows)}
            self.record["asked"] = sorted(asked)
            if not sheet.answers and pools not in self.record.setdefault("draws", []):
                self.record["draws"].append(pools)
            self._write(sheet.name, sheet.content)

    def note(self, pictures: Iterable[Picture], dataset: Dataset) -> None:
        """Rows that give only the name of one of these stay with today's pixels from now on."""
        seen = self.seen(dataset)
        for picture in pictures:
            seen[picture.name] = sorted({*seen.get(picture.name, []), picture.mark})
        self.record.pop("rows", None)
        self.record["seen"] = seen
        write_json(self.path, self.record)

    def _placed(self, sheet: Sheet, dataset: Dataset, pools: Lists, settings: Settings) -> Sheet:
        """`sheet` under a free name, or one that someone has worked on, if most of it applies."""
        train = dataset.train
        for number in count(1):
            name = SHEET if number == 1 else SHEET.replace(".", f"_{number}.")
            if (self.out / name).resolve() == Path(settings.checked or "").expanduser().resolve():
                continue
            if not self.edited(name, sheet.content):
                break
            try:
                find = ImageFinder.of(dataset, self.seen(dataset))
                found = read_labels(self.out / name, find, required=False)
            except InputError:  # which its owner will see on giving it back
                return replace(sheet, name=name, edited=True)
            rows = [
                (train.pictures[image], concept)
                for image, concept in found.lines
                if image < len(train)
                and concept in pools[dataset.class_names[train.classes[image]]]
            ]
            questions = set(sheet.rows) - sheet.answers.keys() if sheet.answers else set()
            if 2 * len(rows) >= len(found.rows) and questions <= set(rows):
                return Sheet(name, rows, edited=True)
        return replace(sheet, name=name)

    def _write(self, name: str, content: bytes) -> None:
        if not self.edited(name, content):
            self.record[name] = sorted({*self.record.get(name, []), content_hash(content)})
            write_json(self.path, self.record)
            write_bytes(self.out / name, content)


def refuse_other_method(out: Path) -> None:
    """Another method's run would replace the model and the settings that decisions rest on."""
    settings = read_kept(out / MANIFEST).get("settings", {})
    if not (settings.get("images") and settings.get("papers") == ["located"]):
        return
    decided = ReviewFiles(out).edited(CONCEPTS) or (out / LABELS).exists()
    if decided or settings.get("labels") or settings.get("checked"):
        raise InputError(
            f"{out} holds a model of located, with your names, strikes or answers. Choose another "
            "--out for this run."
        )
