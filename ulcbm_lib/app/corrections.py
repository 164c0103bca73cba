"""Saving what a person corrects, in the two files that the next run reads."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ulcbm_lib.app.review_files import ReviewFiles, sheet_bytes
from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.own.boxes import CORNERS, Box
from ulcbm_lib.data.own.concept_file import (
    DECISION,
    STRIKE,
    decisions_in,
    phrases_in,
    pools_as_yaml,
    read_entries,
    struck_in,
)
from ulcbm_lib.data.own.finder import Row
from ulcbm_lib.data.own.sheets import read_table
from ulcbm_lib.data.own.tables import COLUMNS, PIXELS, by_answer
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import write_bytes
from ulcbm_lib.store.paths import CONCEPTS, LABELS, SETTINGS

OUR_HEADERS = [*COLUMNS, PIXELS], [*COLUMNS, PIXELS, *CORNERS]


class Change(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes

    def undo(self) -> None:
        if not self.path.exists() or self.path.read_bytes() != self.after:
            raise InputError(
                f"{self.path} has been edited since, so that step stays. Mend it there."
            )
        if self.before is None:
            self.path.unlink()
        else:
            write_bytes(self.path, self.before)


class Corrections:
    """Each change is written at once. `about` is that of the model whose concepts are shown."""

    def __init__(self, model: Path, class_names: list[str], about: Mapping[str, Any]) -> None:
        self.run = model.absolute().parents[1]
        self.class_names = class_names
        self.found: Mapping[str, str] = about.get("found", {})  # each one's class
        in_its_run = model.parent.name == "own" and (self.run / SETTINGS).exists()
        self.possible = in_its_run and about.get("method") == "located"  # no other reads the files

    def of(self, picture: Picture) -> list[Row]:
        return [row for row in self._rows() or [] if row.mark == picture.mark]

    def label(
        self, picture: Picture, concept: str, present: bool | None, box: Sequence[float] = ()
    ) -> Change:
        """None takes an earlier answer back. A box is added to the concept's other boxes."""
        path = self.run / LABELS
        if (rows := self._rows()) is None:
            raise InputError(f"{path} has columns of your own. Move it, and give it as --labels.")
        same = [row for row in rows if row.mark == picture.mark and concept in row.answers]
        rows = [row for row in rows if row not in same or (box and row.box)]
        if present is not None:
            drawn = Box(box) if box else None
            rows.append(Row(0, picture.name, {concept: present}, picture.mark, "", drawn))
        return _write(path, sheet_bytes(rows, boxes=True))

    def pools(self) -> Lists:
        """The phrases in the file, and those that only the last run's `--concepts` added."""
        files = ReviewFiles(self.run)
        entries = self._entries()
        for name, pool in entries.items():
            pool += files.added_since_copy(name)
        return {name: sorted(set(pool)) for name, pool in phrases_in(entries).items()}

    def names(self) -> dict[str, str]:
        return decisions_in(entry for pool in self._entries().values() for entry in pool)

    def struck(self) -> Lists:
        """Each class's phrases and found concepts that a line strikes."""
        return {name: sorted(struck_in(pool)) for name, pool in self._entries().items()}

    def strike(self, name: str, phrase: str) -> Change:
        entries = self._entries()
        entries[name] = [other for other in entries[name] if other != phrase]
        entries[name].append(f"{phrase} = {STRIKE[0]}")
        return self._write_entries(entries)

    def restore(self, name: str, concept: str) -> Change:
        entries = self._entries()
        entries[name] = [entry for entry in entries[name] if struck_in([entry]) != {concept}]
        if not DECISION.fullmatch(concept):
            entries[name].append(concept)
        return self._write_entries(entries)

    def decide(self, key: str, name: str) -> Change:
        """Give a found concept a name, the word strike, or nothing."""
        entries = self._entries()
        for pool in entries.values():
            pool[:] = [e for e in pool if not ((one := DECISION.fullmatch(e)) and one[1] == key)]
        if concept_text(name):
            entries.setdefault(self.found[key], []).append(f"{key} = {concept_text(name)}")
        return self._write_entries(entries)

    def _entries(self) -> Lists:
        """Of the file as it is now, whatever classes it has. Without one, its first copy's."""
        if not self.possible:
            return {}
        copied = ReviewFiles(self.run).record.get("copied", {})
        entries = {name: list(copied.get(name, ())) for name in self.class_names}
        if (self.run / CONCEPTS).exists():
            entries |= read_entries(self.run / CONCEPTS, self.class_names)
        return entries

    def _write_entries(self, entries: Lists) -> Change:
        """The file's comments move to its top, but for those that stand for a found concept."""
        path = self.run / CONCEPTS
        decided = decisions_in(entry for pool in entries.values() for entry in pool)
        undecided = {key: name for key, name in self.found.items() if key not in decided}
        lines = pools_as_yaml(entries, "", undecided).splitlines()[1:]
        comments = re.findall(r"(?:^|\s)(#.*)", read_text(path) if path.exists() else "")
        comments = [c for c in comments if c not in lines and not re.search(r"feature \d+ =$", c)]
        return _write(path, "\n".join([*comments, *lines, ""]).encode())

    def _rows(self) -> list[Row] | None:
        """None if the file has other columns than ours, which saving would lose."""
        path = self.run / LABELS
        if not (self.possible and path.exists()):
            return []

        def if_ours(rows: dict[int, list[str]]) -> Any:
            ours = any(header in rows.values() for header in OUR_HEADERS)
            return by_answer(path, rows) if ours else None

        read = read_table(path, if_ours)
        return read[0] if read else None


def _write(path: Path, content: bytes) -> Change:
    before = path.read_bytes() if path.exists() else None
    write_bytes(path, content)
    return Change(path, before, content)
