"""Starting a run, by command or from Python. Heavy imports wait until its input has passed."""

import sys
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ulcbm_lib.app.arguments import as_path
from ulcbm_lib.data.concept_file import pools_from, read_pools
from ulcbm_lib.data.layout import read_layout
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import read_kept
from ulcbm_lib.places import CONCEPTS, MANIFEST, SETTINGS
from ulcbm_lib.run.export import export
from ulcbm_lib.run.out import refuse_edited, refuse_foreign
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.settings import Settings, dotted
from ulcbm_lib.run.staging import default_out

if TYPE_CHECKING:
    from ulcbm_lib.app.classifier import Classifier

Location = str | PathLike[str]
# The files that a run's folder remembers. A run that sets one of the keys beside it does without.
REMEMBERED = {
    "concepts.file": {"concepts.file", "concepts.source"},
    "labels": {"labels"},
    "checked": {"checked"},
}


def fit(
    images: Location,
    concepts: Location | Mapping[str, Iterable[str]] | None = None,
    labels: Location | None = None,
    out: Location | None = None,
    **settings: Any,
) -> "Classifier":
    """`ulcbm run --images`, in this process. `concepts` is a file, or each class's phrases."""
    changes = {
        key: fspath(v) if isinstance(v, PathLike) else v for key, v in dotted(settings).items()
    }
    lists, file = (concepts, None) if isinstance(concepts, Mapping) else (None, concepts)
    files = {"images": images, "concepts.file": file, "labels": labels}
    files |= {"checked": changes.get("checked")}
    folder = None if out is None else as_path(out, "out")
    _, folder = start(None, changes, files, None, folder, lists=lists)

    from ulcbm_lib.app.classifier import Classifier

    return Classifier(folder)


def start(
    profile: str | None,
    changes: Mapping[str, Any],
    files: Mapping[str, Location | None],
    data: Path | None,
    out: Path | None,
    publish: Path | None = None,
    lists: Mapping[str, Iterable[str]] | None = None,
) -> tuple[Settings, Path]:
    """`files` has a path, or None, for settings that name one. Returns the run's folder too."""
    paths = {k: str(as_path(path, k).absolute()) for k, path in files.items() if path is not None}
    changes = {**({"control": "false_presence"} if "checked" in paths else {}), **changes, **paths}
    profile = profile or ("own" if "images" in changes else "demo")
    settings = load_settings(profile, changes)
    if data and not data.is_dir():
        raise InputError(
            f"--data {data} is not a folder. Mend the path, or leave out --data to download."
        )
    images, pools = Path(settings.images).expanduser() if settings.images else None, None
    out = out or default_out(images.resolve().name if images else Path(profile).stem, images)
    refuse_foreign(out)
    repeats = Path(profile).resolve() == (out / SETTINGS).resolve()
    if images:
        class_names = _check_own(images, out, publish)
        typed = {*changes, *(["concepts.file"] if lists is not None else [])}
        if not repeats and (earlier := _remembered(out, settings, typed)):
            settings = load_settings(profile, earlier | changes)
        if lists is not None:
            pools = pools_from(lists, class_names)
        elif settings.concepts.file:
            pools = read_pools(Path(settings.concepts.file).expanduser(), class_names)
    if lists is not None and settings.papers != ["located"]:
        raise InputError("papers=ulcbm reads its concepts from a file. Save them as JSON or YAML.")
    refuse_edited(out, repeats)
    export()  # before anything imports the method

    if images and settings.papers == ["located"]:
        from ulcbm_lib.app.own import run_own

        run_own(settings, pools, out)
    else:
        from ulcbm_lib.app.whole_run import run

        run(settings, data, out, publish)
    return settings, out


def _remembered(out: Path, settings: Settings, typed: set[str]) -> dict[str, Any]:
    """The files of the folder's last run that this one neither gives nor drops."""
    earlier = dotted(read_kept(out / MANIFEST).get("settings", {}))
    now, kept = dotted(settings.model_dump()), {}
    for key in REMEMBERED if settings.papers == ["located"] else ["concepts.file"]:
        if not earlier.get(key) or now[key] or typed & REMEMBERED[key]:
            continue
        file = Path(earlier[key]).expanduser()
        if key == "concepts.file" and not file.exists() and (out / CONCEPTS).exists():
            file = (out / CONCEPTS).absolute()
        if not file.exists():
            raise InputError(
                f"The last run in {out} used {file}, which is gone. Give it again with "
                f"--{key.removesuffix('.file')}, or do without it by --set {key}=null."
            )
        print(f"{file} still applies. To drop it, add --set {key}=null.", file=sys.stderr)
        kept[key] = str(file)
    return kept | ({"control": earlier["control"]} if "checked" in kept else {})


def _check_own(images: Path, out: Path, publish: Path | None) -> list[str]:
    if publish:
        raise InputError("--publish is for the papers' data sets. Use ulcbm run without it.")
    if out.resolve().is_relative_to(images.resolve()):
        raise InputError(
            f"{out} is inside {images}, and would become a class. Choose another --out."
        )
    return list(read_layout(images).train)
