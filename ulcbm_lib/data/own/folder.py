"""A user's folder of classes as a data set: no picture twice, and a test split."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.data.own import splits
from ulcbm_lib.data.own.copies import Thumbnail, originals
from ulcbm_lib.data.own.layout import Layout, look_alikes, require_images
from ulcbm_lib.data.own.photos import Unreadable, check_header, read_photo
from ulcbm_lib.errors import InputError


class _File(NamedTuple):
    path: Path
    picture: Picture
    thumbnail: Thumbnail
    class_name: str
    split: str  # by the folder's own split


def read(
    layout: Layout,
    thumbnail_of: Callable[[Path], Thumbnail] = Thumbnail.of,
    earlier: splits.EarlierSplit | None = None,
) -> Dataset:
    """Without a split of the folder's own, one is drawn, which keeps that of an `earlier` run."""
    files = _readable(layout, thumbnail_of)
    first: dict[str, int] = {}
    same = [first.setdefault(file.picture.digest, index) for index, file in enumerate(files)]
    files = _once(layout, files, same, "the same picture as")
    given = any(file.split == "test" for file in files)
    known = earlier.known(_classes(layout, files)) if earlier and not given else {}
    files.sort(key=partial(_precedence, known))
    copied = originals([file.thumbnail for file in files], [file.class_name for file in files])
    files = _once(layout, files, copied, "a near copy of")

    classes = _classes(layout, files)
    groups = {f.picture.digest: layout.groups[f.path] for f in files if f.path in layout.groups}
    if given:
        split_of = {file.picture.digest: file.split for file in files}
    else:
        split_of = splits.draw(classes, known, groups)
    train, test = (splits.in_split(classes, split_of, split) for split in ("train", "test"))
    for name, pictures in (train if given else classes).items():
        require_images(layout.root, name, len(pictures), "distinct, readable images")
        if not train[name]:
            raise InputError(
                f"Every image of {name!r} was a test image of the earlier run. Add images, or "
                "choose a new --out."
            )
    count = sum(map(len, test.values()))
    if groups and not count:
        raise InputError(
            "No group can be spared for testing. Add groups or a column split, or do without the "
            "groups by --set columns.group=null."
        )
    if count < 2:
        raise InputError(f"{layout.root} has {count} test image, and needs at least 2. Add more.")
    notes = [
        f"{' and '.join(map(repr, group))} are named alike, and count as different classes."
        for group in look_alikes(list(train))
    ]
    notes += [f"The class {name!r} has no test image." for name in train if not test[name]]
    if not given:
        drawn = "the groups" if groups else "each class's images"
        notes.append(f"About a fifth of {drawn} were set apart for testing.")
    return Dataset(
        "own",
        list(train),
        splits.as_split(train),
        splits.as_split(test),
        skipped=dict(sorted(layout.skipped.items())),
        notes=[*layout.notes, *notes],
        root=layout.root,
        groups=groups,
        splits={} if given else split_of,
        hashes={file.picture.digest: file.thumbnail.hash.tobytes().hex() for file in files},
    )


def _readable(layout: Layout, thumbnail_of: Callable[[Path], Thumbnail]) -> list[_File]:
    """Test files come first. Every file's limits are checked before any is decoded."""
    listed = [
        (path, name, split)
        for split, classes in (("test", layout.test), ("train", layout.train))
        for name, paths in classes.items()
        for path in paths
    ]
    for path, _, _ in listed:
        try:
            check_header(path)
        except Unreadable as error:
            layout.skip(path, error.reason)
    listed = [entry for entry in listed if layout.name(entry[0]) not in layout.skipped]
    files = []
    for path, name, split in tqdm(listed, desc="Reading images", delay=2, leave=False):
        try:
            thumbnail = thumbnail_of(path)
        except Unreadable as error:
            layout.skip(path, error.reason)
        else:
            picture = Picture(layout.name(path), thumbnail.digest, partial(read_photo, path), path)
            files.append(_File(path, picture, thumbnail, name, split))
    return files


def _precedence(known: Mapping[str, str], file: _File) -> tuple[bool, bool, int, str]:
    """Which of some near copies stays: one that a run knows, a test image, the largest."""
    digest = file.picture.digest
    (width, height) = file.thumbnail.size
    return digest not in known, known.get(digest, file.split) != "test", -width * height, digest


def _once(layout: Layout, files: list[_File], first: list[int], relation: str) -> list[_File]:
    """Skip each file that repeats its `first`, and that one too if two classes claim it."""
    for index, (file, original) in enumerate(zip(files, first, strict=True)):
        name = file.picture.name
        kept = files[original]
        if original != index:
            layout.skipped[name] = f"it is {relation} {kept.picture.name}"
        if file.class_name != kept.class_name:
            layout.skipped.setdefault(kept.picture.name, f"it is also in another class, as {name}")
    return [file for file in files if file.picture.name not in layout.skipped]


def _classes(layout: Layout, files: list[_File]) -> splits.Classes:
    classes: splits.Classes = {name: [] for name in layout.train}
    for file in sorted(files, key=lambda file: file.picture.digest):
        classes[file.class_name].append(file.picture)
    return classes
