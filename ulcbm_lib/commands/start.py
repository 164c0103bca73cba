"""Starting a run, by command or from Python. Heavy imports wait until its input has passed."""

import sys
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ulcbm_lib.data.own.concept_file import pools_from, read_pools
from ulcbm_lib.data.own.frames import save_frame, save_lists
from ulcbm_lib.data.own.image_table import AUTO, layout_of
from ulcbm_lib.data.own.paths import as_path
from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.out import claim, refuse_edited, refuse_foreign
from ulcbm_lib.folder.staging import default_out
from ulcbm_lib.run.export import export
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.settings.schema import Settings, dotted
from ulcbm_lib.store.files import read_kept
from ulcbm_lib.store.paths import CONCEPTS, MANIFEST, PREDICTIONS, SETTINGS

if TYPE_CHECKING:
    from pandas import DataFrame

    from ulcbm_lib.app.classifier import Classifier

Location = str | PathLike[str]
# The files that a run's folder remembers. A run that sets one of the keys beside it does without.
REMEMBERED = {
    "concepts.file": {"concepts.file", "concepts.source"},
    "labels": {"labels"},
    "checked": {"checked"},
}
READ_BY = {"located": [*REMEMBERED], "ulcbm": ["concepts.file"], "probcbm": ["labels"]}


def fit(
    images: "Location | DataFrame",
    concepts: Location | Mapping[str, Iterable[str]] | None = None,
    labels: "Location | list[Location] | DataFrame | None" = None,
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
    for key in [key for key in ("images", "labels") if hasattr(files[key], "to_csv")]:
        if folder is None:
            raise InputError(f"A table of {key} is kept in the run's folder. Give out too.")
        claim(folder)
        files[key] = save_frame(files[key], key, folder, changes.get("columns.image"))
    _, folder = start(None, changes, files, None, folder, lists=lists)

    from ulcbm_lib.app.classifier import Classifier

    return Classifier(folder)


def start(
    profile: str | None,
    changes: Mapping[str, Any],
    files: Mapping[str, Any],
    data: Path | None,
    out: Path | None,
    publish: Path | None = None,
    lists: Mapping[str, Iterable[str]] | None = None,
) -> tuple[Settings, Path]:
    """`files` has the paths, or None, of settings that name files. Returns the run's folder too."""
    paths = {key: _absolute(given, key) for key, given in files.items() if given is not None}
    changes = {**({"control": "false_presence"} if "checked" in paths else {}), **changes, **paths}
    profile = profile or ("own" if "images" in changes else "demo")
    settings = load_settings(profile, changes)
    if data and not data.is_dir():
        raise InputError(
            f"--data {data} is not a folder. Mend the path, or leave out --data to download."
        )
    images = Path(settings.images).expanduser() if settings.images else None
    out = out or default_out(_title(images) if images else Path(profile).stem, images)
    refuse_foreign(out)
    repeats = Path(profile).resolve() == (out / SETTINGS).resolve()
    refuse_edited(out, repeats)
    if images:
        _check_own(images, out, publish)
        typed = {*changes} if lists is None else {*changes, "concepts.file"}
        if not repeats:
            changes = _remembered(out, settings, typed) | changes
            settings = load_settings(profile, changes)
        if settings.papers == ["probcbm"]:
            _check_probcbm(settings, lists)
        layout = layout_of(images, settings.columns.model_dump())
        if lists is not None:
            pools = pools_from(lists, list(layout.train))
            claim(out)
            file = save_lists(pools, out).absolute()
            settings = load_settings(profile, changes | {"concepts.file": str(file)})
        elif settings.concepts.file:  # which is quick to check, before torch is imported
            read_pools(Path(settings.concepts.file).expanduser(), list(layout.train))
    export()  # before anything imports the method

    if images and settings.papers == ["located"]:
        from ulcbm_lib.app.own_run import run_own

        run_own(settings, layout, out)
    else:
        from ulcbm_lib.app.review_files import refuse_other_method
        from ulcbm_lib.run.whole_run import run

        refuse_other_method(out)
        run(settings, data, out, publish)
        if images:
            from ulcbm_lib.app.messages import summarise_predictions

            summarise_predictions(settings.papers[0], out / "own" / PREDICTIONS)
    return settings, out


def _absolute(given: object, key: str) -> str | list[str]:
    several = given if key == "labels" and isinstance(given, list | tuple) else [given]
    paths = [str(as_path(path, key).absolute()) for path in several]
    return paths[0] if len(paths) == 1 else paths


def _title(images: Path) -> str:
    return images.stem if images.is_file() else images.resolve().name


def _remembered(out: Path, settings: Settings, typed: set[str]) -> dict[str, Any]:
    """The files of the folder's last run that this one neither gives nor drops."""
    earlier = dotted(read_kept(out / MANIFEST).get("settings", {}))
    now = dotted(settings.model_dump())
    kept = {}
    if earlier.get("images") == settings.images:  # or its subjects could fall on both sides
        for key in (key for key in earlier if key.startswith("columns.")):
            if now[key] == AUTO != earlier[key] and key not in typed:
                kept[key] = earlier[key]
                print(f"{key}={kept[key] or 'null'} still applies.", file=sys.stderr)
    for key in READ_BY[settings.papers[0]]:
        if not earlier.get(key) or now[key] or typed & REMEMBERED[key]:
            continue
        kept[key] = earlier[key]
        gone = key == "concepts.file" and not Path(kept[key]).expanduser().exists()
        if gone and (out / CONCEPTS).exists():
            kept[key] = str((out / CONCEPTS).absolute())
        for file in [kept[key]] if isinstance(kept[key], str) else kept[key]:
            if not Path(file).expanduser().exists():
                raise InputError(
                    f"The last run in {out} used {file}, which is gone. Give it again with "
                    f"--{key.removesuffix('.file')}, or do without it by --set {key}=null."
                )
            print(f"{file} still applies. To drop it, add --set {key}=null.", file=sys.stderr)
    return kept | ({"control": earlier["control"]} if "checked" in kept else {})


def _check_probcbm(settings: Settings, lists: object) -> None:
    if not settings.labels:
        raise InputError(
            "ProbCBM learns its concepts from people's labels. Give --labels FILE, or leave out "
            "papers for a model that needs none."
        )
    if settings.concepts.file or lists is not None:
        raise InputError("ProbCBM's concepts are those of --labels. Leave out --concepts.")


def _check_own(images: Path, out: Path, publish: Path | None) -> None:
    if publish:
        raise InputError("--publish is for the papers' data sets. Use ulcbm run without it.")
    if out.resolve().is_relative_to(images.resolve()):
        raise InputError(
            f"{out} is inside {images}, and would become a class. Choose another --out."
        )
