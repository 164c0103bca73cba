import itertools
import os
import shutil

import pytest
from PIL import Image

from ulcbm_lib import limits
from ulcbm_lib.data import folder
from ulcbm_lib.data.layout import read_layout
from ulcbm_lib.errors import InputError


@pytest.fixture
def fill(tmp_path):
    """Puts distinct pictures in folders, and gives a function that reads the whole."""
    shades = itertools.count()

    def write(*folders, count=10):
        for name, number in itertools.product(folders, range(count)):
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (4, 4), next(shades)).save(tmp_path / name / f"{number}.png")
        return lambda: folder.read(read_layout(tmp_path))

    return write


def counts(dataset):
    return {
        name: (dataset.train.classes.count(label), dataset.test.classes.count(label))
        for label, name in enumerate(dataset.class_names)
    }


@pytest.mark.parametrize(
    "names",
    [
        ("red fox", "猫"),
        ("A+", "A-"),
        ("1.5 inch", "2.5 inch"),
        ("test", "train"),
        ("bus", "train"),
    ],
)
def test_each_folder_is_a_class_under_its_own_name(fill, names):
    assert counts(fill(*names)()) == dict.fromkeys(names, (8, 2))


def test_names_are_the_same_on_every_system(fill, tmp_path):
    read = fill("cafe\u0301/2024/may", "tea")
    (tmp_path / "tea" / "0.png").rename(tmp_path / "tea" / os.fsdecode(b"\xe9.png"))
    dataset = read()
    names = {picture.name for picture in [*dataset.train.pictures, *dataset.test.pictures]}
    assert {"café/2024/may/0.png", "tea/\\xe9.png"} <= names


@pytest.mark.parametrize(
    ("splits", "expected"),
    [
        ("train test", (10, 10)),
        ("Train val", (10, 10)),
        ("train val test", (20, 10)),
        ("train", (8, 2)),
    ],
)
def test_a_folders_own_splits_are_kept(fill, splits, expected):
    read = fill(*(f"{split}/{name}" for split in splits.split() for name in ("cat", "dog")))
    assert counts(read()) == {"cat": expected, "dog": expected}


def test_test_classes_are_matched_by_name(fill):
    dataset = fill("train/ant", "train/red_fox", "test/Red fox", "test/zebra")()
    assert counts(dataset) == {"ant": (10, 0), "red_fox": (10, 10)}
    assert dataset.notes == ["The class 'ant' has no test image."]
    assert dataset.skipped == {"test/zebra": "this class has no training folder"}


def test_clutter_changes_nothing(fill, tmp_path):
    read = fill("cat", "dog")
    clean = read()
    fill("__MACOSX/cat", ".ipynb_checkpoints", "cat/.ipynb_checkpoints")
    for name in ".DS_Store", "cat/._0.png", "cat/Thumbs.db":
        (tmp_path / name).write_text("x")
    (tmp_path / "cat" / "up").symlink_to(tmp_path)
    assert (read().fingerprint(), read().skipped) == (clean.fingerprint(), {})


def test_what_cannot_be_read_is_listed(fill, tmp_path):
    read = fill("cat", "dog")
    (tmp_path / "cat" / "gone.png").symlink_to("absent")
    (tmp_path / "cat" / "cut.png").write_bytes((tmp_path / "cat" / "0.png").read_bytes()[:45])
    for name in "notes.txt", "dog/empty.jpg":
        (tmp_path / name).touch()
    assert list(read().skipped) == ["cat/cut.png", "cat/gone.png", "dog/empty.jpg", "notes.txt"]
    assert counts(read()) == {"cat": (8, 2), "dog": (8, 2)}


def test_no_picture_is_used_twice(fill, tmp_path):
    read = fill("train/cat", "train/dog", "test/cat", "test/dog")
    Image.open(tmp_path / "test/cat/0.png").save(tmp_path / "train/cat/leak.bmp")
    shutil.copy(tmp_path / "train/cat/1.png", tmp_path / "train/cat/copy.png")
    shutil.copy(tmp_path / "train/cat/2.png", tmp_path / "train/dog/both.png")
    assert counts(read()) == {"cat": (9, 10), "dog": (10, 10)}
    assert read().skipped == {
        "train/cat/2.png": "it is also in another class, as train/dog/both.png",
        "train/cat/copy.png": "it is the same picture as train/cat/1.png",
        "train/cat/leak.bmp": "it is the same picture as test/cat/0.png",
        "train/dog/both.png": "it is the same picture as train/cat/2.png",
    }


def test_renaming_files_keeps_the_split(fill, tmp_path):
    read = fill("cat", "dog")
    before = read().fingerprint()
    for number in range(10):
        (tmp_path / "cat" / f"{number}.png").rename(tmp_path / "cat" / f"x{9 - number}.png")
    assert read().fingerprint() == before


def test_too_little_says_how_much_is_needed(fill, tmp_path):
    read = fill("cat")
    with pytest.raises(InputError, match="at least 2 classes"):
        read()
    (tmp_path / "dog").mkdir()
    with pytest.raises(InputError, match="'dog' .* has 0 files, and needs at least 5"):
        read()
    for number in range(5):
        (tmp_path / "dog" / f"{number}.heic").write_text("x")
    with pytest.raises(InputError, match="has 0 distinct, readable images, and needs at least 5"):
        read()


@pytest.mark.parametrize("limit", ["CLASSES", "FOLDER_DEPTH", "PIXELS", "IMAGE_BYTES"])
def test_a_limit_is_named_before_any_image_is_decoded(fill, tmp_path, monkeypatch, limit):
    fill("cat", "dog/deeper")
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=r"limit of .*\b1\b"):
        folder.read(read_layout(tmp_path), lambda path: pytest.fail("decoded"))
