"""The two files that a run hands its user to edit and give back. Neither is ever written over."""

import csv
import hashlib
import io
import re
from pathlib import Path
from typing import Any

from ulcbm_lib.data.concept_file import pools_as_yaml
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.sheets import FORMULA
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.run.files import digest, read_json, write_bytes, write_json
from ulcbm_lib.run.places import CONCEPTS, SHEET
from ulcbm_lib.run.settings import Settings

SHEET_IMAGES, SHEET_CONCEPTS = 25, 6


class Handouts:
    def __init__(self, out: Path) -> None:
        self.out, self.path = out, out / "own" / "handouts.json"
        self.record: dict[str, Any] = read_json(self.path) if self.path.exists() else {}

    def edited(self, name: str) -> bool:
        path = self.out / name
        return path.exists() and _hash(path.read_bytes()) not in self.record.get(name, [])

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The images and concepts that the sheet asks about."""
        return [(image, concept) for image, concept in self.record.get("rows", [])]

    def refuse_lost_edits(self, settings: Settings) -> None:
        if not settings.concepts.file and self.edited(CONCEPTS):
            raise InputError(
                f"{self.out / CONCEPTS} has been edited. Use it with --concepts, or move it away "
                "to have the language model's concepts again."
            )

    def write_pools(self, pools: dict[str, list[str]], source: str) -> None:
        self._write(CONCEPTS, pools_as_yaml(pools, source).encode())

    def write_sheet(
        self, dataset: Dataset, pools: dict[str, list[str]], settings: Settings
    ) -> None:
        """Random training images, each with a random few of its class's candidates.

        The order is a hash's, so it knows no score, and a dropped concept changes few rows.
        """
        count = max(SHEET_IMAGES, 2 * images_needed(settings.alpha.false_presence))
        images = zip(dataset.train.pictures, dataset.train.classes, strict=True)
        shuffled = sorted(images, key=lambda image: digest(settings.seed, image[0].digest))
        rows = []
        for picture, label in shuffled[:count]:
            order = {digest(picture.digest, c): c for c in pools[dataset.class_names[label]]}
            rows += [(picture.name, order[key]) for key in sorted(order)[:SHEET_CONCEPTS]]
        text = io.StringIO()
        cells = [[re.sub(f"^{FORMULA}", "'", cell) for cell in (*row, "")] for row in rows]
        csv.writer(text).writerows([["image", "concept", "present"], *cells])
        # A copy of an earlier sheet may still come back.
        asked = sorted({*self.record.get("asked", []), *(concept for _, concept in rows)})
        self._write(SHEET, text.getvalue().encode("utf-8-sig"), rows=rows, asked=asked)

    def _write(self, name: str, content: bytes, **facts: Any) -> None:
        if not self.edited(name):
            self.record |= {name: sorted({*self.record.get(name, []), _hash(content)}), **facts}
            write_json(self.path, self.record)
            write_bytes(self.out / name, content)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
