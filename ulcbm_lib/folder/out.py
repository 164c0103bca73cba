"""Whose files a folder holds. A run replaces only its own."""

import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from ulcbm_lib.data import DATASETS
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.settings.profile import parse_yaml
from ulcbm_lib.store.files import is_edited, read_kept
from ulcbm_lib.store.paths import CLUTTER, MANIFEST, SETTINGS

MARK, DPI = ".ulcbm", 130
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
        ours = not settings.exists() or (out / MANIFEST).exists() or _starts(settings, b"# format ")
        others = [] if ours else [settings]
    if others:
        raise InputError(
            f"{out} holds {others[0].name}, which no run wrote. Choose a new or empty folder as "
            "--out."
        )


def refuse_foreign_results(
    folder: Path, names: Iterable[str], endings: Sequence[str] = ENDINGS
) -> None:
    for path in (folder / f"{name}{ending}" for name in names for ending in endings):
        if path.exists() and not is_result(path):
            raise InputError(
                f"{path} would be replaced, and no run wrote it. Move it, or choose another folder."
            )


def is_result(path: Path) -> bool:
    """Our tables have three columns in common. Our figures name neither a program nor a date."""
    if not (path.is_file() and (content := path.read_bytes())):
        return path.is_file()
    if path.suffix == ".csv":
        header = content.partition(b"\n")[0].decode(errors="replace").strip().split(",")
        return {"dataset", "subset", "models"} <= set(header)
    if path.suffix == ".pdf":
        return b"(Matplotlib" in content and b"/CreationDate" not in content
    with suppress(OSError), Image.open(path) as image:
        return list(image.info) == ["dpi"] and round(image.info["dpi"][0]) == DPI
    return False


def edited(out: Path) -> list[Path]:
    """The files that are no longer as a run left them, of those whose hashes the mark holds.

    Before format 4 it held none, and the manifest shows whether the settings were changed.
    """
    hashes = read_kept(out / MARK).get("written")
    settings = out / SETTINGS
    if hashes is None and settings.exists() and (made := read_kept(out / MANIFEST).get("settings")):
        same = parse_yaml(read_text(settings), str(settings)) in (made, None)
        return [] if same else [settings]
    return [out / name for name, own in (hashes or {}).items() if is_edited(out / name, own)]


def refuse_edited(out: Path, repeats: bool) -> None:
    """A run that `repeats` the folder's settings.yaml uses its edits."""
    for path in edited(out):
        if path.name != SETTINGS:
            raise InputError(f"You have edited {path}, which a run would replace. Move it.")
        if not repeats:
            command = shlex.join(["ulcbm", "run", str(path), "--out", str(out)])
            raise InputError(f"You have edited {path}. Move it, or use it with: {command}")


def claim(out: Path) -> None:
    refuse_foreign(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / MARK).touch()


def _starts(path: Path, start: bytes) -> bool:
    """An empty file has nothing to lose."""
    with path.open("rb") as file:
        return file.read(len(start)) in (start, b"")
