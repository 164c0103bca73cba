"""Saving what a person corrects, in the two files that the next run reads."""

import re
from collections.abc import Mapping
from pathlib import Path

from ulcbm_lib.app.handouts import Handouts, sheet_bytes
from ulcbm_lib.app.inputs.finder import Row
from ulcbm_lib.app.inputs.tables import COLUMNS, PIXELS, by_answer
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
        rows = [row for row in self._rows() or [] if row.mark == picture.mark]
        return {concept: said for row in rows for concept, said in row.answers.items()}

    def label(self, picture: Picture, said: Mapping[str, bool | None]) -> Path:
        """None takes an earlier answer back."""
        path = self.run / LABELS
        if (rows := self._rows()) is None:
            raise InputError(f"{path} has columns of your own. Move it, and give it as --labels.")
        kept = [
            (row.image, concept, answer, row.mark)
            for row in rows
            for concept, answer in row.answers.items()
            if not (row.mark == picture.mark and concept in said)
        ]
        new = [(picture.name, c, yes, picture.mark) for c, yes in said.items() if yes is not None]
        write_bytes(path, sheet_bytes(kept + new))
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

    def _rows(self) -> list[Row] | None:
        """None if the file has other columns than ours, which saving would lose."""
        path, header = self.run / LABELS, [*COLUMNS, PIXELS]
        if not (self.possible and path.exists()):
            return []
        read = read_table(path, lambda r: by_answer(path, r) if header in r.values() else None)
        return read[0] if read else None
