"""A caller's DataFrames and lists, saved in the run's folder so that they are read as files are."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ulcbm_lib.data.own.headings import role_of_heading
from ulcbm_lib.store.files import content_hash, write_bytes


def save_frame(table: Any, kind: str, out: Path, image_column: str | None = None) -> Path:
    """`kind` is images or labels. A relative path of an image starts at the working folder."""
    if table.index.name or table.index.dtype.kind not in "iu":  # it names the images
        table = table.rename_axis(table.index.name or "image").reset_index(allow_duplicates=True)
    if kind == "images":
        table = table.copy()
        for name in table.columns:
            if name == image_column or role_of_heading(str(name)) == "image":
                table[name] = [Path(str(cell)).expanduser().absolute() for cell in table[name]]
    text = table.to_csv(index=False, na_rep="?" if kind == "labels" else "")
    return _save(text, kind, ".csv", out)


def save_lists(lists: Mapping[str, list[str]], out: Path) -> Path:
    return _save(json.dumps(lists, indent=1), "concepts", ".json", out)


def _save(text: str, kind: str, ending: str, out: Path) -> Path:
    path = out / "given" / f"{kind}-{content_hash(text.encode())[:8]}{ending}"
    write_bytes(path, text.encode())
    return path
