"""Animals with Attributes 2, in its publisher's layout, with ProbCBM's 45 visible concepts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ulcbm_lib.data.cub_files import by_id
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.names import class_title
from ulcbm_lib.data.options import PhotoRecipe
from ulcbm_lib.data.spec import Attributes, DatasetSpec
from ulcbm_lib.errors import InputError

FOLDER = "awa2/Animals_with_Attributes2"
TEST_EVERY = 5
GROUPS = {  # the paper's Table 3
    "color": "black white blue brown gray orange red yellow",
    "pattern": "patches spots stripes",
    "hair": "furry hairless",
    "skin": "toughskin",
    "size": "big small",
    "fat": "bulbous lean",
    "hand": "flippers hands hooves pads paws",
    "leg": "longleg",
    "neck": "longneck",
    "tail": "tail",
    "horn": "horns",
    "claw": "claws",
    "tusk": "tusks",
    "walk": "bipedal quadrapedal",
    "live": "arctic coastal desert bush plains forest fields jungle mountains ocean ground water "
    "tree cave",
}


def read(root: Path, class_count: int | None) -> Dataset:
    """The classes that have images. AwA2 has no official split by image, so every fifth of a
    class, by hash, is for testing.
    """
    images = root / FOLDER / "JPEGImages"
    with _complete(root):
        found = {name: sorted((images / name).glob("[!.]*.jpg")) for name in _classes(root)}
        if not (names := [name for name, paths in found.items() if paths][:class_count]):
            raise FileNotFoundError(0, "", f"images in {images}")
    train: list[tuple[Picture, int]] = []
    test: list[tuple[Picture, int]] = []
    for label, name in enumerate(names):
        pictures = (Picture.from_file(path, path.name) for path in found[name])
        distinct = {picture.digest: picture for picture in pictures}
        for rank, digest in enumerate(sorted(distinct)):
            (train if rank % TEST_EVERY else test).append((distinct[digest], label))
    first, second = (Split([p for p, _ in rows], [c for _, c in rows]) for rows in (train, test))
    titles = list(map(class_title, names))
    return Dataset("awa2", titles, first, second, origin=" of Animals with Attributes")


def attributes(root: Path, class_names: Sequence[str]) -> Attributes:
    groups = {name: group for group, names in GROUPS.items() for name in names.split()}
    with _complete(root):
        titles = list(map(class_title, _classes(root)))
        predicates = list(by_id(root / FOLDER / "predicates.txt").values())
        text = (root / FOLDER / "predicate-matrix-binary.txt").read_text(encoding="utf-8-sig")
        rows = list(map(titles.index, class_names))
        columns = list(map(predicates.index, groups))
        matrix = np.loadtxt(text.splitlines())[np.ix_(rows, columns)]
    return Attributes(
        list(groups), list(groups.values()), lambda split: matrix[list(split.classes)] > 0
    )


def _classes(root: Path) -> list[str]:
    return list(by_id(root / FOLDER / "classes.txt").values())


@contextmanager
def _complete(root: Path) -> Iterator[None]:
    remedy = f"Unpack AwA2-data.zip from https://cvml.ista.ac.at/AwA2/ in {root / 'awa2'}."
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"AwA2 lacks {error.filename}. {remedy}") from error
    except (ValueError, IndexError) as error:
        raise InputError(f"AwA2's text files are cut short or changed. {remedy}") from error


SPEC = DatasetSpec(
    "AwA",
    lambda source: read(source.root, source.subset.classes),
    papers=("probcbm",),
    attributes=lambda dataset, source: attributes(source.root, dataset.class_names),
    recipe=PhotoRecipe,
    centre_crop=False,
    occlusion=64 / 224,
    absent_from=("intervention",),
)
