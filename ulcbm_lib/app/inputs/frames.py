"""A caller's DataFrame, saved in the run's folder so that it is read as any file is."""

from pathlib import Path
from typing import Any

from ulcbm_lib.files import content_hash, write_bytes


def save_frame(table: Any, kind: str, out: Path) -> Path:
    """`kind` is images or labels. A relative path of an image starts at the working folder."""
    if table.index.name or table.index.dtype.kind not in "iu":  # it names the images
        table = table.rename_axis(table.index.name or "image").reset_index(allow_duplicates=True)
    if kind == "images" and "image" in table:
        table = table.assign(image=[Path(str(p)).expanduser().absolute() for p in table["image"]])
    content = table.to_csv(index=False, na_rep="?" * (kind == "labels")).encode()
    write_bytes(path := out / "given" / f"{kind}-{content_hash(content)[:8]}.csv", content)
    return path
