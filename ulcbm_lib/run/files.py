"""Files that are whole or absent, and that say which format they have."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from ulcbm_lib.errors import InputError

FORMAT = 1


def digest(*parts: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def write_bytes(path: Path, content: bytes) -> None:
    """Write beside the target and rename, so that a killed run leaves no half file."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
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
    content: dict[str, Any] = json.loads(path.read_bytes())
    _check_format(path, content.pop("format"))
    return content


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    packed = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_bytes(path, safetensors.torch.save(packed, metadata={"format": str(FORMAT)}))


def read_tensors(path: Path) -> dict[str, Tensor]:
    with safetensors.safe_open(path, "pt") as file:
        _check_format(path, int(file.metadata()["format"]))
        return {name: file.get_tensor(name).clone() for name in list(file.keys())}


def _check_format(path: Path, found: int) -> None:
    if found > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this release reads {FORMAT}. Upgrade ulcbm."
        )
