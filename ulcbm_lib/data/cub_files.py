"""CUB-200-2011, in the layout of Caltech's archive."""

import tarfile
from pathlib import Path

from filelock import FileLock

from ulcbm_lib.data.download import Remote
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.names import class_title
from ulcbm_lib.errors import InputError

ARCHIVE = Remote(
    "cub/CUB_200_2011.tgz",
    "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
    "md5:97eceeb196236b17998738112f37df78",
)


def download(root: Path) -> None:
    done = root / "cub" / ".unpacked"
    done.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(done.with_name(".lock")):
        if not done.exists():
            with tarfile.open(ARCHIVE.fetch(root)) as archive:
                archive.extractall(done.parent, filter="data")
            done.touch()


def read(root: Path, class_count: int | None) -> Dataset:
    """Read the first `class_count` classes. Later classes need no images on disk."""
    folder = root / "cub" / "CUB_200_2011"
    try:
        names = [class_title(name) for name in by_id(folder / "classes.txt").values()][:class_count]
        classes = by_id(folder / "image_class_labels.txt")
        in_train = by_id(folder / "train_test_split.txt")
        pictures: dict[str, list[Picture]] = {"0": [], "1": []}
        indices: dict[str, list[int]] = {"0": [], "1": []}
        for image, path in by_id(folder / "images.txt").items():
            if int(classes[image]) <= len(names):
                pictures[in_train[image]].append(Picture.from_file(folder / "images" / path, path))
                indices[in_train[image]].append(int(classes[image]) - 1)
    except FileNotFoundError as error:
        raise InputError(
            f"CUB lacks {error.filename}. Unpack {ARCHIVE.url} in {folder.parent}, "
            "or leave out --data to download it."
        ) from error
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The text files in {folder} are cut short or disagree. Unpack {ARCHIVE.url} again."
        ) from error
    return Dataset(
        "cub", names, Split(pictures["1"], indices["1"]), Split(pictures["0"], indices["0"])
    )


def by_id(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return dict(line.strip().split(maxsplit=1) for line in lines if line.strip())
