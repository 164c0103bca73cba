"""Whose files a folder holds. A run replaces only its own."""

import csv
from collections.abc import Iterable
from pathlib import Path

from ulcbm_lib.data import DATASETS
from ulcbm_lib.errors import InputError
from ulcbm_lib.places import CLUTTER, SETTINGS

MARK = ".ulcbm"
ENDINGS = (".csv", ".png", ".pdf", "_additions.png", "_additions.pdf")  # of a result's files
# What shows that a folder with no mark, as format 1 left them, is a run's.
TRACES = ("01_concepts.*", "06_uncertainty.*", "models/*-concepts-*.safetensors")


def refuse_foreign(out: Path) -> None:
    """A run writes into a new or empty folder, or into one that a run has written."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Choose a folder as --out.")
    traces = (path for name in DATASETS for t in TRACES for path in (out / name).glob(t))
    others = sorted(path for path in out.glob("[!.]*") if path.name.casefold() not in CLUTTER)
    if (out / MARK).exists() or any(traces):
        settings = out / SETTINGS
        others = [settings] if settings.exists() and not _starts(settings, b"# format ") else []
    if others:
        raise InputError(
            f"{out} holds {others[0].name}, which no run wrote. Choose a new or empty folder as "
            "--out."
        )


def refuse_foreign_results(folder: Path, names: Iterable[str]) -> None:
    """A figure is a run's if the table beside it has the columns that all of ours have."""
    for name in names:
        found = [path for ending in ENDINGS if (path := folder / f"{name}{ending}").exists()]
        if found and not _is_result(folder / f"{name}.csv"):
            raise InputError(
                f"{found[0]} would be replaced, and no run wrote it. Move it, or choose another "
                "folder."
            )


def claim(out: Path) -> None:
    refuse_foreign(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / MARK).touch()


def _starts(path: Path, start: bytes) -> bool:
    """An empty file has nothing to lose."""
    with path.open("rb") as file:
        return file.read(len(start)) in (start, b"")


def _is_result(table: Path) -> bool:
    if not table.is_file():
        return False
    with table.open(encoding="utf-8", errors="replace") as file:
        header = set(next(csv.reader([file.readline(2**16)])))
    return not table.stat().st_size or {"dataset", "subset", "models"} <= header
