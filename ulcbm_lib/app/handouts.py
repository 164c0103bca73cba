"""The two files that a run hands its user to edit and give back. Neither is ever written over."""

import csv
import hashlib
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ulcbm_lib.app.checked import seen_by, shuffled
from ulcbm_lib.data.checks import COLUMNS, PIXELS, Checks, Finder, read_sheet
from ulcbm_lib.data.concept_file import pools_as_yaml
from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import FORMULA, digest, read_kept, write_bytes, write_json
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.places import CONCEPTS, HANDOUTS, SHEET
from ulcbm_lib.run.settings import Settings

SHEET_IMAGES, SHEET_CONCEPTS = 25, 6

Pools = dict[str, list[str]]


@dataclass(frozen=True)
class Sheet:
    name: str  # of its file
    rows: list[tuple[Picture, str]]
    edited: bool = False

    @property
    def content(self) -> bytes:
        return sheet_bytes([[p.name, concept, "", p.mark] for p, concept in self.rows])


def sheet_bytes(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    cells = [[re.sub(f"^{FORMULA}", "'", cell) for cell in row] for row in rows]
    csv.writer(text).writerows([[*COLUMNS, PIXELS], *cells])
    return text.getvalue().encode("utf-8-sig")


class Handouts:
    def __init__(self, out: Path) -> None:
        self.out, self.path = out, out / HANDOUTS
        self.record: dict[str, Any] = read_kept(self.path)

    def edited(self, name: str, ours: bytes = b"") -> bool:
        """`ours` is what this run would write, which needs no record to be recognised."""
        content = (self.out / name).read_bytes() if (self.out / name).exists() else b""
        return content not in (b"", ours) and _hash(content) not in self.record.get(name, [])

    def seen(self, dataset: Dataset) -> dict[str, list[str]]:
        return seen_by(self.record, dataset)

    def write_pools(self, pools: Pools, source: str) -> None:
        """A copy of what the run used. The record says what it copies, and if it lies idle."""
        content = pools_as_yaml(pools, source).encode()
        self.record["passed_over"] = source != CONCEPTS and self.edited(CONCEPTS, content)
        if source != CONCEPTS and not self.record["passed_over"]:
            self.record["given"] = digest(pools)
            self._write(CONCEPTS, content)
        write_json(self.path, self.record)

    def sheet(self, dataset: Dataset, pools: Pools, settings: Settings) -> Sheet:
        """The sheet in the folder, if someone has worked on it and most of its rows still apply.

        Otherwise a new one, under a name that is free: random training images, each with a random
        few of its class's candidates. The order is a hash's, so it knows no score, and a dropped
        concept changes few rows.
        """
        wanted = max(SHEET_IMAGES, 2 * images_needed(settings.alpha.false_presence))
        own = [pools[dataset.class_names[label]] for label in dataset.train.classes]
        images = zip(dataset.train.pictures, own, strict=True)
        drawn = sorted(images, key=lambda image: digest(settings.seed, image[0].digest))[:wanted]
        rows = [(p, concept) for p, pool in drawn for concept in shuffled(p, pool)[:SHEET_CONCEPTS]]
        for number in count(1):
            new = Sheet(SHEET if number == 1 else SHEET.replace(".", f"_{number}."), rows)
            if not self.edited(new.name, new.content):
                break
            if applying := self._applying(new.name, dataset, own):
                return Sheet(new.name, applying, edited=True)
        return new

    def write_sheet(self, sheet: Sheet, dataset: Dataset) -> None:
        if not sheet.edited:
            self._note([picture for picture, _ in sheet.rows], dataset)
            # A copy of an earlier sheet may still come back.
            asked = {*self.record.get("asked", []), *(concept for _, concept in sheet.rows)}
            self.record["asked"] = sorted(asked)
            self._write(sheet.name, sheet.content)

    def note_answers(self, checks: Checks) -> None:
        """Rows that name an image alone stay with today's pixels from now on."""
        self._note([checks.dataset.train.pictures[i] for i in checks.images], checks.dataset)
        write_json(self.path, self.record)

    def _applying(
        self, name: str, dataset: Dataset, own: list[list[str]]
    ) -> list[tuple[Picture, str]]:
        """A sheet's rows on today's images and concepts, or none if those are under half."""
        find, rows, found = Finder(dataset, self.seen(dataset)), {}, []
        with suppress(InputError):
            rows = read_sheet(self.out / name)
        for image, phrase, _, mark in rows.values():
            with suppress(InputError):
                index = find(image, mark, name)
                if index is not None and concept_text(phrase) in own[index]:
                    found.append((dataset.train.pictures[index], concept_text(phrase)))
        return found if 2 * len(found) >= len(rows) else []

    def _note(self, pictures: list[Picture], dataset: Dataset) -> None:
        seen = self.seen(dataset)
        for picture in pictures:
            seen[picture.name] = sorted({*seen.get(picture.name, []), picture.mark})
        self.record.pop("rows", None)
        self.record["seen"] = seen

    def _write(self, name: str, content: bytes) -> None:
        if not self.edited(name, content):
            self.record[name] = sorted({*self.record.get(name, []), _hash(content)})
            write_json(self.path, self.record)
            write_bytes(self.out / name, content)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
