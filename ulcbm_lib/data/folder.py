"""A user's folder of classes as a data set: no picture twice, and a test split."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.layout import Layout, look_alikes, require_images
from ulcbm_lib.data.photos import Unreadable, check_limits, read_photo
from ulcbm_lib.errors import InputError

TEST_SHARE = 0.2


def pixel_digest(path: Path) -> str:
    return Picture.from_pixels(partial(read_photo, path), "").digest


def read(layout: Layout, digest_of: Callable[[Path], str] = pixel_digest) -> Dataset:
    """Without a split of the folder's own, each class's smallest digests are for testing."""
    train, test = _distinct(layout, digest_of)
    for name, pictures in train.items():
        require_images(layout.root, name, len(pictures), "distinct, readable images")
    notes = [
        f"{' and '.join(map(repr, group))} are named alike, and count as different classes."
        for group in look_alikes(list(train))
    ]
    if any(test.values()):
        notes += [f"The class {name!r} has no test image." for name in train if not test[name]]
    else:
        notes.append(f"{TEST_SHARE:.0%} of each class's images were set apart for testing.")
        for name, pictures in train.items():
            apart = round(TEST_SHARE * len(pictures))
            train[name], test[name] = pictures[apart:], pictures[:apart]
    if (count := sum(map(len, test.values()))) < 2:
        raise InputError(f"{layout.root} has {count} test image, and needs at least 2. Add more.")
    skipped = dict(sorted(layout.skipped.items()))
    return Dataset("own", list(train), _split(train), _split(test), skipped=skipped, notes=notes)


def _distinct(
    layout: Layout, digest_of: Callable[[Path], str]
) -> tuple[dict[str, list[Picture]], dict[str, list[Picture]]]:
    train: dict[str, list[Picture]] = {name: [] for name in layout.train}
    test: dict[str, list[Picture]] = {name: [] for name in layout.train}
    files = [
        (path, name, pictures[name])
        for paths, pictures in ((layout.test, test), (layout.train, train))
        for name in paths
        for path in paths[name]
    ]
    for path, _, _ in files:
        try:
            check_limits(path)
        except Unreadable as error:
            layout.skip(path, error.reason)
    files = [file for file in files if layout.name(file[0]) not in layout.skipped]

    copies = defaultdict(list)
    for path, name, pictures in tqdm(files, desc="Reading images", delay=2, leave=False):
        try:
            copies[digest_of(path)].append((path, name, pictures))
        except Unreadable as error:
            layout.skip(path, error.reason)
    for digest, ((first, own, pictures), *others) in sorted(copies.items()):
        if rival := next((path for path, name, _ in others if name != own), None):
            layout.skip(first, f"it is also in another class, as {layout.name(rival)}")
        else:
            pictures.append(Picture(layout.name(first), digest, partial(read_photo, first)))
        for path, _, _ in others:
            layout.skip(path, f"it is the same picture as {layout.name(first)}")
    return train, test


def _split(classes: dict[str, list[Picture]]) -> Split:
    return Split(
        [picture for pictures in classes.values() for picture in pictures],
        [index for index, pictures in enumerate(classes.values()) for _ in pictures],
    )
