"""A data set whose images lie in train/CLASS and test/CLASS."""

from functools import partial
from pathlib import Path

from ulcbm_lib.data.images import Dataset, Picture, Split, read_rgb
from ulcbm_lib.errors import InputError


def read(name: str, root: Path) -> Dataset:
    class_names = [path.name for path in sorted(root.glob("train/[!.]*/"))]
    if not class_names:
        raise InputError(f"{root} has no images. Put them in train/CLASS and test/CLASS there.")

    def split(part: str) -> Split:
        files = [
            (path, label)
            for label, class_name in enumerate(class_names)
            for path in sorted((root / part / class_name).glob("[!.]*"))
        ]
        pictures = [
            Picture.from_pixels(partial(read_rgb, path), path.relative_to(root).as_posix())
            for path, _ in files
        ]
        return Split(pictures, [label for _, label in files])

    return Dataset(name, class_names, split("train"), split("test"))
