"""Saving what a person corrects, in the two files that the next run reads."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ulcbm_lib.app.inputs.concept_file import (
    DECISION,
    decisions_in,
    phrases_in,
    pools_as_yaml,
    read_pools,
)
from ulcbm_lib.app.inputs.finder import Row
from ulcbm_lib.app.inputs.sheets import read_table
from ulcbm_lib.app.inputs.tables import COLUMNS, CORNERS, PIXELS, by_answer
from ulcbm_lib.app.review_files import ReviewFiles, sheet_bytes
from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import write_bytes
from ulcbm_lib.places import CONCEPTS, LABELS, SETTINGS


class Corrections:
    """Each change is written at once, and can be undone. `found` has each found concept's class."""

    def __init__(self, model: Path, class_names: list[str], found: Mapping[str, str]) -> None:
        self.run, self.class_names, self.found = model.absolute().parents[1], class_names, found
        self.possible = model.parent.name == "own" and (self.run / SETTINGS).exists()
        self.history: list[tuple[Path, bytes | None, bytes]] = []  # a file, before and after

    def of(self, picture: Picture) -> list[Row]:
        return [row for row in self._rows() or [] if row.mark == picture.mark]

    def label(
        self, picture: Picture, concept: str, present: bool | None, box: Sequence[float] = ()
    ) -> None:
        """None takes an earlier answer back. A box is added to the concept's other boxes."""
        path = self.run / LABELS
        if (rows := self._rows()) is None:
            raise InputError(f"{path} has columns of your own. Move it, and give it as --labels.")
        same = [row for row in rows if row.mark == picture.mark and concept in row.answers]
        rows = [row for row in rows if row not in same or (box and row.box)]
        rows += [Row(0, picture.name, {concept: present}, picture.mark, "", box)] * (
            present is not None
        )
        self._write(path, sheet_bytes(rows, boxes=True))

    def pools(self) -> Lists:
        return phrases_in(self._entries())

    def names(self) -> dict[str, str]:
        return decisions_in(entry for pool in self._entries().values() for entry in pool)

    def strike(self, name: str, concept: str) -> None:
        """Take a phrase off a class's list."""
        path, entries = self.run / CONCEPTS, self._entries()
        if ReviewFiles(self.run).record.get("passed_over"):
            raise InputError(f"The run did not use {path}. Strike it in the file that you gave.")
        entries[name] = [other for other in entries[name] if other != concept]
        self._write_entries(entries)

    def decide(self, key: str, name: str) -> None:
        """Give a found concept a name, the word strike, or nothing."""
        entries = self._entries() or {class_name: [] for class_name in self.class_names}
        for pool in entries.values():
            pool[:] = [e for e in pool if not ((one := DECISION.fullmatch(e)) and one[1] == key)]
        entries[self.found[key]] += [f"{key} = {concept_text(name)}"] * bool(concept_text(name))
        self._write_entries(entries)

    def undo(self) -> None:
        path, before, after = self.history.pop()
        if not path.exists() or path.read_bytes() != after:
            raise InputError(f"{path} has been edited since, so that step stays. Mend it there.")
        if before is None:
            path.unlink()
        else:
            write_bytes(path, before)

    def _entries(self) -> Lists:
        path = self.run / CONCEPTS
        return read_pools(path, self.class_names) if self.possible and path.exists() else {}

    def _write_entries(self, entries: Lists) -> None:
        """The file's comments move to its top, but for those that stand for a found concept."""
        path = self.run / CONCEPTS
        decided = decisions_in(entry for pool in entries.values() for entry in pool)
        undecided = {key: name for key, name in self.found.items() if key not in decided}
        lines = pools_as_yaml(entries, "", undecided).splitlines()[1:]
        comments = re.findall(r"(?:^|\s)(#.*)", read_text(path) if path.exists() else "")
        comments = [c for c in comments if c not in lines and not re.search(r"feature \d+ =$", c)]
        self._write(path, "\n".join([*comments, *lines, ""]).encode())

    def _write(self, path: Path, content: bytes) -> None:
        before = path.read_bytes() if path.exists() else None
        write_bytes(path, content)
        self.history.append((path, before, content))

    def _rows(self) -> list[Row] | None:
        """None if the file has other columns than ours, which saving would lose."""
        path, ours = self.run / LABELS, ([*COLUMNS, PIXELS], [*COLUMNS, PIXELS, *CORNERS])
        if not (self.possible and path.exists()):
            return []
        read = read_table(
            path, lambda r: by_answer(path, r) if any(h in r.values() for h in ours) else None
        )
        return read[0] if read else None
