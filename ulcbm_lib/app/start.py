"""Starting a run, by command or from Python. Heavy imports wait until its input has passed."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ulcbm_lib.data.concept_file import pools_from, read_pools
from ulcbm_lib.data.layout import read_layout
from ulcbm_lib.errors import InputError
from ulcbm_lib.run.export import export
from ulcbm_lib.run.out import refuse_foreign
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.settings import Settings, dotted
from ulcbm_lib.run.staging import default_out

if TYPE_CHECKING:
    from ulcbm_lib.app.classifier import Classifier

Location = str | PathLike[str]
FILES = "images", "concepts.file", "checked", "labels"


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
    chosen = settings_from(None, changes, [images, file, changes.get("checked"), labels])
    folder = start(chosen, None, None, Path(out).expanduser() if out else None, lists=lists)

    from ulcbm_lib.app.classifier import Classifier

    return Classifier(folder)


def settings_from(
    profile: str | None, changes: Mapping[str, Any], files: Iterable[Location | None]
) -> Settings:
    """`files` has a path, or None, for each of `FILES`."""
    given = zip(FILES, files, strict=True)
    paths = {key: str(Path(path).expanduser().absolute()) for key, path in given if path}
    changes = {**({"control": "false_presence"} if "checked" in paths else {}), **changes, **paths}
    return load_settings(profile or ("own" if "images" in changes else "demo"), changes)


def start(
    settings: Settings,
    profile: str | None,
    data: Path | None,
    out: Path | None,
    publish: Path | None = None,
    lists: Mapping[str, Iterable[str]] | None = None,
) -> Path:
    """Returns the run's folder."""
    if data and not data.is_dir():
        raise InputError(
            f"--data {data} is not a folder. Mend the path, or leave out --data to download."
        )
    images, pools = Path(settings.images).expanduser() if settings.images else None, None
    out = out or default_out(
        images.resolve().name if images else Path(profile or "demo").stem, images
    )
    if images:
        class_names = _check_own(images, out, publish)
        if lists is not None:
            pools = pools_from(lists, class_names)
        elif settings.concepts.file:
            pools = read_pools(Path(settings.concepts.file).expanduser(), class_names)
    if lists is not None and settings.papers != ["located"]:
        raise InputError("papers=ulcbm reads its concepts from a file. Save them as JSON or YAML.")
    refuse_foreign(out)
    export()  # before anything imports the method

    if images and settings.papers == ["located"]:
        from ulcbm_lib.app.own import run_own

        run_own(settings, pools, out)
    else:
        from ulcbm_lib.app.whole_run import run

        run(settings, data, out, publish)
    return out


def _check_own(images: Path, out: Path, publish: Path | None) -> list[str]:
    if publish:
        raise InputError("--publish is for the papers' data sets. Use ulcbm run without it.")
    if out.resolve().is_relative_to(images.resolve()):
        raise InputError(
            f"{out} is inside {images}, and would become a class. Choose another --out."
        )
    return list(read_layout(images).train)
