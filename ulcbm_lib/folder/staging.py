"""Where a run goes by default, and how a finished one takes the place of the last."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.out import ENDINGS, MARK, claim, edited, is_result, refuse_foreign_results
from ulcbm_lib.settings.profile import PROFILES
from ulcbm_lib.store.files import content_hash, read_kept, read_table, write_json
from ulcbm_lib.store.paths import MANIFEST, MODEL, PREDICTIONS, REPORT, SETTINGS, UNFINISHED


def default_out(name: str, images: Path | None) -> Path:
    """runs/NAME, unless that belongs to other images: then a hash of the path follows the name."""
    plain = Path("runs", name)
    here = images and images.resolve()
    tagged = Path("runs", f"{name}-{content_hash(os.fsencode(here or name))[:8]}")
    taken = _owners(plain) - {here} or (images and name in PROFILES)
    out = tagged if taken or tagged.exists() else plain
    for run in sorted(Path("runs").glob("*/")) if images and not out.exists() else ():
        if here in _owners(run):
            return run
        gone = [owner for owner in _owners(run) if owner and not owner.exists()]
        if gone and (tested := run / "own" / PREDICTIONS).exists():
            names = read_table(tested, ["image"])["image"]
            if images and 2 * sum((images / name).exists() for name in names) > len(names):
                raise InputError(
                    f"{run} learnt from {gone[0]}, which is gone. If these photos are the same, "
                    f"keep its concepts and answers with --out {run}. If not, give a new --out."
                )
    return out


def _owners(run: Path) -> set[Path | None]:
    """The images of its finished and its unfinished run."""
    owners = set()
    for path in run / SETTINGS, run / UNFINISHED / SETTINGS:
        with suppress(OSError, yaml.YAMLError, TypeError, KeyError):
            owner = yaml.safe_load(path.read_bytes())["images"]
            owners.add(owner and Path(owner).expanduser().resolve())
    return owners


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


def finish(out: Path, results: Iterable[str], watched: str = "") -> None:
    """Move the new run into place, and remove the figures of the last.

    All that is replaced goes before anything comes, and the manifest goes first and comes last.
    So a kill in between leaves a part of one run, which has no manifest, and never a mixture.
    The settings, and files with the ending `watched`, are left alone once someone edits them.
    """
    work = out / UNFINISHED
    kept = [path.relative_to(out) for path in edited(out)]
    new = [path.relative_to(work) for path in work.rglob("*") if path.is_file()]
    for path in (path for path in new if path.parent.name == "figures"):
        refuse_foreign_results(out / "figures", [path.name], [""])
    earlier = read_kept(out / MARK).get("written", {})
    hashes = {}
    for path in (path for path in new if path == Path(SETTINGS) or path.suffix == watched):
        fresh = [] if path in kept else [content_hash((work / path).read_bytes())]
        hashes[path.as_posix()] = earlier.get(path.as_posix(), [])[-1:] + fresh
    write_json(out / MARK, {"written": hashes})
    new = [path for path in new if path not in kept]
    # A table comes before its figure, and the settings before the model.
    new.sort(key=lambda p: (p.name == MANIFEST, p.name == MODEL, p.suffix != ".csv"))
    figures = (Path("figures", name + ending) for name in results for ending in ENDINGS[::-1])
    stale = [path for path in figures if path not in kept and is_result(out / path)]
    for path in [Path(MANIFEST), Path(REPORT), *stale, *reversed(new)]:
        (out / path).unlink(missing_ok=True)
    for path in new:
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).replace(out / path)
    shutil.rmtree(work)
