"""Saving what a person corrects, in the two files that the next run reads."""

import re
from collections.abc import Mapping
from pathlib import Path

from ulcbm_lib.app.handouts import Handouts, sheet_bytes
from ulcbm_lib.data.checks import COLUMNS, PIXELS, answer_of, read_sheet
from ulcbm_lib.data.concept_file import pools_as_yaml, read_pools
from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.sheets import read_table
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import write_bytes
from ulcbm_lib.places import CONCEPTS, LABELS, SETTINGS


class Corrections:
    def __init__(self, model: Path, class_names: list[str]) -> None:
        self.run, self.class_names = model.absolute().parents[1], class_names
        self.possible = model.parent.name == "own" and (self.run / SETTINGS).exists()

    def of(self, picture: Picture) -> dict[str, bool | None]:
        return {row[1]: answer_of(row[2]) for row in self._rows() if row[3] == picture.mark}

    def label(self, picture: Picture, said: Mapping[str, bool | None]) -> Path:
        """None takes an earlier answer back."""
        path, header = self.run / LABELS, [*COLUMNS, PIXELS]
        if path.exists() and not read_table(
            path, lambda rows: rows if header in rows.values() else None
        ):
            raise InputError(f"{path} has columns of your own. Move it, and give it as --labels.")
        rows = [row for row in self._rows() if not (row[3] == picture.mark and row[1] in said)]
        for concept, present in said.items():
            rows += (
                []
                if present is None
                else [[picture.name, concept, "yes" if present else "no", picture.mark]]
            )
        write_bytes(path, sheet_bytes(rows))
        return path

    def pools(self) -> dict[str, list[str]]:
        path = self.run / CONCEPTS
        return read_pools(path, self.class_names) if self.possible and path.exists() else {}

    def strike(self, struck: set[tuple[str, str]]) -> Path:
        """Each is a class and a concept."""
        path, pools = self.run / CONCEPTS, self.pools()
        if Handouts(self.run).record.get("passed_over"):
            raise InputError(f"The run did not use {path}. Strike it in the file that you gave.")
        for name, concept in struck:
            pools[name] = [other for other in pools[name] if other != concept]
            if len(pools[name]) < 2:
                raise InputError(f"{name} needs two concepts. Add another to {path} first.")
        comments = re.findall(r"(?:^|\s)(#.*)", read_text(path))
        lists = pools_as_yaml(pools, "").partition("\n")[2]
        write_bytes(path, "\n".join([*comments, lists]).encode())
        return path

    def _rows(self) -> list[list[str]]:
        path = self.run / LABELS
        return list(read_sheet(path).values()) if self.possible and path.exists() else []
