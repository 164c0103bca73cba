"""The run's folder: whose files it holds, and how a finished run takes the place of the last."""

import csv
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

import yaml
from filelock import FileLock, Timeout

from ulcbm_lib.data.layout import entries
from ulcbm_lib.errors import InputError
from ulcbm_lib.run.places import MANIFEST, MODEL, REPORT, SETTINGS, UNFINISHED
from ulcbm_lib.run.profile import PROFILES
from ulcbm_lib.run.settings import DatasetName

MARK = ".ulcbm"
KINDS = ("csv", "png", "pdf")  # of a result: its table, and its figure
# What shows that a folder with no mark, as format 1 left them, is a run's.
TRACES = ("01_concepts.*", "06_uncertainty.*", "models/*-concepts-*.safetensors")


def default_out(name: str, images: Path | None) -> Path:
    """runs/NAME, unless that belongs to other images: then a hash of the path follows the name."""
    plain = Path("runs", name)
    tag = hashlib.sha256(os.fsencode(images.resolve() if images else name)).hexdigest()[:8]
    tagged, owners = Path("runs", f"{name}-{tag}"), set()
    for path in plain / SETTINGS, plain / UNFINISHED / SETTINGS:
        with suppress(OSError, yaml.YAMLError, TypeError, KeyError):
            owner = yaml.safe_load(path.read_bytes())["images"]
            owners.add(owner and Path(owner).expanduser().resolve())
    taken = owners - {images and images.resolve()} or (images and name in PROFILES)
    return tagged if taken or tagged.exists() else plain


def refuse_foreign(out: Path) -> None:
    """A run writes into a new or empty folder, or into one that a run has written."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Choose a folder as --out.")
    traces = (
        path for name in get_args(DatasetName) for t in TRACES for path in (out / name).glob(t)
    )
    others = entries(out) if out.exists() else []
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
        found = [path for kind in KINDS if (path := folder / f"{name}.{kind}").exists()]
        if found and not _is_result(folder / f"{name}.csv"):
            raise InputError(
                f"{found[0]} would be replaced, and no run wrote it. Move it, or choose another "
                "folder."
            )


def claim(out: Path) -> None:
    refuse_foreign(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / MARK).touch()


@contextmanager
def unfinished(out: Path) -> Iterator[Path]:
    """An empty folder inside `out`, for the one run that may be at work there."""
    claim(out)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {out}. Wait for it, or choose another --out."
        ) from None
    with lock:
        if (out / UNFINISHED).exists():
            shutil.rmtree(out / UNFINISHED)
        yield out / UNFINISHED


def finish(out: Path, results: Iterable[str]) -> None:
    """Move the new run into place, and remove the figures of the last.

    All that is replaced goes before anything comes, and the manifest goes first and comes last.
    So a kill in between leaves a part of one run, which has no manifest, and never a mixture.
    """
    work, results = out / UNFINISHED, list(results)
    refuse_foreign_results(out / "figures", results)
    new = [path.relative_to(work) for path in work.rglob("*") if path.is_file()]
    # A table comes before its figure, and the settings before the model.
    new.sort(key=lambda p: (p.name == MANIFEST, p.name == MODEL, p.suffix != ".csv"))
    figures = (Path("figures", f"{name}.{kind}") for kind in KINDS[::-1] for name in results)
    for path in [Path(MANIFEST), Path(REPORT), *figures, *reversed(new)]:
        (out / path).unlink(missing_ok=True)
    for path in new:
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).replace(out / path)
    shutil.rmtree(work)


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
