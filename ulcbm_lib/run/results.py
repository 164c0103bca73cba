"""The files that the notebooks leave for one data set."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from ulcbm_lib.run.records import Record
from ulcbm_lib.store.files import (
    content_hash,
    digest,
    read_kept,
    read_tensors,
    write_json,
    write_tensors,
)

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Results:
    """NOTEBOOK.json and NOTEBOOK.safetensors for later notebooks, and each one's rows of tables."""

    folder: Path  # which has the data set's name

    def record(self, stage: str) -> dict[str, Any]:
        """What was saved beside the tensors; empty if the notebook has not run."""
        return read_kept(self.folder / f"{stage}.json")

    def save(self, stage: str, values: Mapping[str, Any], **about: object) -> None:
        tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
        others = {name: value for name, value in values.items() if name not in tensors}
        write_tensors(self.folder / f"{stage}.safetensors", tensors)
        record = {**about, "digest": self._digest(stage, others), "values": others}
        write_json(self.folder / f"{stage}.json", record)

    def load(self, kind: type[R]) -> R:
        tensors = read_tensors(self.folder / f"{kind.notebook}.safetensors")
        saved = self.record(kind.notebook)["values"] | tensors
        return kind(**{field.name: saved[field.name] for field in fields(kind)})

    def is_whole(self, stage: str) -> bool:
        record = self.record(stage)
        return bool(record) and record["digest"] == self._digest(stage, record["values"])

    def rows_file(self, table: str, stage: str) -> Path:
        return self.folder / "tables" / f"{table}.{Path(stage).name}.json"

    def tables_of(self, stage: str) -> list[str]:
        files = self.folder.glob(f"tables/*.{Path(stage).name}.json")
        return sorted(path.name.partition(".")[0] for path in files)

    def copy_from(self, other: "Results", stage: str) -> None:
        """The record comes last, so that a copy which is cut short does not count."""
        files = [other.rows_file(table, stage) for table in other.tables_of(stage)]
        files += [other.folder / f"{stage}.safetensors", other.folder / f"{stage}.json"]
        for source in files:
            target = self.folder / source.relative_to(other.folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)

    def _digest(self, stage: str, others: Mapping[str, Any]) -> str | None:
        path = self.folder / f"{stage}.safetensors"
        return digest(others, content_hash(path.read_bytes())) if path.exists() else None
