"""The paths that a caller gives."""

from os import PathLike
from pathlib import Path

from ulcbm_lib.errors import InputError
from ulcbm_lib.store.paths import MODEL


def as_path(value: object, name: str) -> Path:
    """For an argument of a Python call."""
    if not isinstance(value, str | PathLike):
        raise InputError(
            f"{name} takes a path, not a {type(value).__name__}. Save it, and give that."
        )
    return Path(value).expanduser()


def find_model(run: Path) -> Path:
    found = [*run.glob(MODEL)] or sorted(run.glob(f"*/{MODEL}"))
    if not found:
        raise InputError(f"{run} holds no model. Give the --out folder of a finished run.")
    if len(found) > 1:
        folders = ", ".join(str(path.parent) for path in found)
        raise InputError(f"{run} holds {len(found)} models. Give one of {folders}.")
    return found[0]
