"""Files that are whole or absent, and that say which format they have."""

import hashlib
import json
import os
import uuid
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from ulcbm_lib.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from torch import Tensor

FORMAT = 5
FORMULA = r"(?=['=+\-@\t\r])"  # where a spreadsheet would start to compute; an apostrophe stops it


class Damaged(InputError):
    """A stored file that is empty or cut short, as a power cut can leave it."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError, SafetensorError):
        raise Damaged(f"{path} is damaged. Copy it again, or delete it and run again.") from None


def digest(*parts: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def content_hash(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def is_edited(path: Path, written: Container[str]) -> bool:
    """Whether a file holds anything but what we wrote, whose hashes are `written`."""
    content = path.read_bytes() if path.is_file() else b""
    return bool(content) and content_hash(content) not in written


def private(folder: Path) -> Path:
    """A folder of the cache, closed to other users. The cache itself is closed if we make it."""
    with suppress(OSError):  # a cache that is not ours to change can still be read
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
    return folder


def write_bytes(path: Path, content: bytes) -> None:
    """Write beside the target and rename, so that a killed run leaves no half file."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            with partial.open("rb+") as file:  # or a power cut could leave the name and no bytes
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}). Mend that, and the run will resume."
        ) from error


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **content}, indent=1, ensure_ascii=False)
    write_bytes(path, f"{text}\n".encode())


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_bytes())
        _check_format(path, content.pop("format"))
    return content


def read_kept(path: Path) -> dict[str, Any]:
    """`read_json` for what can be made again: empty if the file is missing or damaged."""
    try:
        return read_json(path)
    except (FileNotFoundError, Damaged):
        return {}


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"]) -> None:
    from safetensors.torch import save

    packed = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_bytes(path, save(packed, metadata={"format": str(FORMAT)}))


def read_tensors(path: Path) -> dict[str, "Tensor"]:
    with reading(path), safe_open(path, "pt") as file:
        _check_format(path, int(file.metadata()["format"]))
        return {name: file.get_tensor(name).clone() for name in list(file.keys())}


def csv_bytes(table: "pd.DataFrame", encoding: str = "utf-8") -> bytes:
    safe = table.replace(f"^{FORMULA}", "'", regex=True)
    safe.columns = safe.columns.astype(str).str.replace(f"^{FORMULA}", "'", regex=True)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n").encode(encoding)


def write_table(table: "pd.DataFrame", path: Path) -> None:
    write_bytes(path, csv_bytes(table))


def read_table(path: Path, names: Sequence[str] = ()) -> "pd.DataFrame":
    """The columns in `names` stay text, even if every cell is a number."""
    import pandas as pd  # which predicting does without

    table = pd.read_csv(
        path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(names, str)
    )
    return table.replace("^'", "", regex=True)


def _check_format(path: Path, found: int) -> None:
    if found > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this release reads {FORMAT}. Upgrade ulcbm."
        )
