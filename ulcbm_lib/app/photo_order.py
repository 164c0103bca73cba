"""The order in which the explorer shows photos."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ulcbm_lib.data.own.layout import images_under, printable
from ulcbm_lib.data.own.paths import as_path
from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import read_table
from ulcbm_lib.store.paths import PREDICTIONS, TRAINING

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
TEST = " (test)"


def photos_in(images: Paths, results: Path) -> list[tuple[str, Path]]:
    """Each with its label. The training photos of which the model is least sure come first."""
    photos = []
    for source in [images] if isinstance(images, str | PathLike) else images:
        root = as_path(source, "images")
        if not root.exists():
            raise InputError(f"There is no file or folder {root}. Mend the path.")
        paths, base = (images_under(root), root) if root.is_dir() else ([root], root.parent)
        photos += [(printable(path.relative_to(base).as_posix()), path) for path in paths]
    if not photos:
        raise InputError("There is no image to explore. Give a folder of images, or some files.")
    training = ranks_in(results / TRAINING)
    tested = ranks_in(results / PREDICTIONS)

    def place(photo: tuple[str, Path]) -> tuple[bool, int]:
        names = endings_of(photo[1])
        ranks = (training[name] for name in names if name in training)
        return any(name in tested for name in names), next(ranks, len(training))

    return [
        (name + TEST if place((name, path))[0] else name, path)
        for name, path in sorted(photos, key=place)
    ]


def ranks_in(table: Path) -> dict[str, int]:
    names = list(read_table(table, ["image"])["image"]) if table.exists() else []
    return {name: rank for rank, name in enumerate(names)}


def endings_of(path: Path) -> list[str]:
    """Its name below each of the folders that it lies in."""
    steps = printable(path.absolute().as_posix()).split("/")
    return ["/".join(steps[start:]) for start in range(len(steps))]
