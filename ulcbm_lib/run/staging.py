"""Where a run goes by default, and how a finished one takes the place of the last."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from ulcbm_lib.errors import InputError
from ulcbm_lib.places import MANIFEST, MODEL, REPORT, SETTINGS, UNFINISHED
from ulcbm_lib.run.out import ENDINGS, claim, refuse_foreign_results
from ulcbm_lib.run.profile import PROFILES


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
    figures = (Path("figures", name + ending) for ending in ENDINGS[::-1] for name in results)
    for path in [Path(MANIFEST), Path(REPORT), *figures, *reversed(new)]:
        (out / path).unlink(missing_ok=True)
    for path in new:
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).replace(out / path)
    shutil.rmtree(work)
