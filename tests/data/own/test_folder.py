import itertools
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from ulcbm_lib.data import limits, scenes
from ulcbm_lib.data.own import folder
from ulcbm_lib.data.own.layout import read_layout
from ulcbm_lib.data.own.photos import SIGNATURE
from ulcbm_lib.data.own.splits import EarlierSplit
from ulcbm_lib.errors import InputError


@pytest.fixture
def fill(tmp_path):
    """Puts distinct pictures in folders, and gives a function that reads the whole."""
    noise = np.random.default_rng(0)

    def write(*folders, count=10):
        for name, number in itertools.product(folders, range(count)):
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
            pixels = noise.integers(256, size=(4, 4, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / name / f"{number}.png")
        return lambda **options: folder.read(read_layout(tmp_path), **options)

    return write


def counts(dataset):
    return {
        name: (dataset.train.classes.count(label), dataset.test.classes.count(label))
        for label, name in enumerate(dataset.class_names)
    }


def totals(dataset):
    return {name: sum(both) for name, both in counts(dataset).items()}


def sides(dataset):
    both = ("train", dataset.train), ("test", dataset.test)
    return {picture.name: side for side, split in both for picture in split.pictures}


@pytest.mark.parametrize(
    "names",
    [
        ("red fox", "猫"),
        ("A+", "A-"),
        ("1.5 inch", "2.5 inch"),
        ("bus", "train"),
    ],
)
def test_each_folder_is_a_class_under_its_own_name(fill, names):
    assert totals(fill(*names)()) == dict.fromkeys(names, 10)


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
        ("training_set test_set", (10, 10)),
        ("seg_train seg_test", (10, 10)),
        ("train dev", (10, 10)),
    ],
)
def test_a_folders_own_splits_are_kept(fill, splits, expected):
    read = fill(*(f"{split}/{name}" for split in splits.split() for name in ("cat", "dog")))
    assert counts(read()) == {"cat": expected, "dog": expected}


def test_splits_inside_each_class_are_the_users(fill):
    dataset = fill("cat/train", "cat/test", "dog/train", "dog/test")()
    assert counts(dataset) == {"cat": (10, 10), "dog": (10, 10)}
    assert all(name.split("/")[1] == side for name, side in sides(dataset).items())


def test_an_unlabelled_test_folder_leaves_val_to_test_on(fill):
    dataset = fill("train/cat", "train/dog", "val/cat", "val/dog", "test")()
    assert {(name[:3], side) for name, side in sides(dataset).items()} == {
        ("tra", "train"),
        ("val", "test"),
    }
    assert list(dataset.skipped) == ["test"]


@pytest.mark.parametrize("folders", ["a/cat a/dog b/cat b/dog", "train test"])
def test_folders_that_may_be_splits_never_become_classes(fill, folders):
    with pytest.raises(InputError, match="unclear which are the classes"):
        fill(*folders.split())()


def test_a_folder_called_train_settles_the_doubt(fill):
    read = fill("train/a/day", "train/a/night", "train/b/day", "train/b/night")
    assert totals(read()) == {"a": 20, "b": 20}


def test_a_sign_tells_classes_apart(fill):
    dataset = fill("train/A+", "train/B+", "test/A-", "test/B+")()
    assert counts(dataset) == {"A+": (10, 0), "B+": (10, 10)}
    assert list(dataset.skipped) == ["test/A-"]


def test_a_resized_or_recompressed_copy_is_in_no_split(tmp_path):
    for name, number in itertools.product(["beach", "night"], range(15)):
        (tmp_path / name).mkdir(exist_ok=True)
        image = scenes.draw(f"train/{name}/{number}")
        image.save(tmp_path / name / f"{number}.png")
        image.reduce(2).save(tmp_path / name / f"{number} small.jpg", quality=60)
    dataset = folder.read(read_layout(tmp_path))
    assert totals(dataset) == {"beach": 15, "night": 15}
    assert all(name.endswith(".png") for name in sides(dataset))
    assert dataset.skipped["beach/3 small.jpg"] == "it is a near copy of beach/3.png"


def test_a_picture_keeps_its_side_when_others_come_and_go(fill, tmp_path):
    read = fill("cat", "dog", count=40)
    before = sides(read())
    fill("cat/new", "dog/new")
    for name in [name for name, side in before.items() if side == "test"][:5]:
        (tmp_path / name).unlink()  # which a quota would fill from the training pictures
    after = sides(read())
    assert {(name, before[name]) for name in after if name in before} <= set(after.items())
    assert 0.1 < list(after.values()).count("test") / len(after) < 0.3


def test_a_small_class_keeps_the_sides_of_the_earlier_run(fill):
    dataset = fill("cat", "dog", count=5)()
    for batch in range(6):
        grown = fill(f"cat/c{batch}", f"dog/d{batch}", count=2)(
            earlier=EarlierSplit(dataset.splits)
        )
        assert sides(dataset).items() <= sides(grown).items()
        dataset = grown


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
    assert totals(read()) == {"cat": 10, "dog": 10}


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


@pytest.mark.parametrize("inside", ["training/training", "archive/pets", "photos/train"])
def test_a_folder_that_only_wraps_another_is_opened(fill, inside):
    assert totals(fill(f"{inside}/cat", f"{inside}/dog")()) == {"cat": 10, "dog": 10}


def test_a_small_class_keeps_five_images_for_training(fill):
    read = fill("big", count=40)
    fill(*(f"small {number}" for number in range(20)), count=6)
    assert {both for name, both in counts(read()).items() if name != "big"} == {(5, 1)}


def test_mirrored_turned_and_explained_copies_are_in_no_split(tmp_path):
    for name, number in itertools.product(["beach", "night"], range(6)):
        (tmp_path / name).mkdir(exist_ok=True)
        image = scenes.draw(f"train/{name}/{number}")
        image.save(tmp_path / name / f"{number}.png")
        image.transpose(number).save(tmp_path / name / f"{number} turned.jpg")
        image.crop((0, 0, 99, 200)).save(tmp_path / name / f"{number} x.jpg", comment=SIGNATURE)
    dataset = folder.read(read_layout(tmp_path))
    assert totals(dataset) == {"beach": 6, "night": 6}
    assert dataset.skipped["beach/0 x.jpg"] == "ulcbm predict drew it"


def test_a_class_may_be_the_mirror_image_of_another(fill, tmp_path):
    read = fill("left", "right")
    for path in (tmp_path / "left").iterdir():
        ImageOps.mirror(Image.open(path)).save(tmp_path / "right" / path.name)
    assert totals(read()) == {"left": 10, "right": 10}


def test_splits_that_each_unzip_into_a_doubled_folder(fill):
    fill("seg_train/seg_train/a", "seg_train/seg_train/b", "seg_pred/seg_pred")
    read = fill("seg_test/seg_test/a", "seg_test/seg_test/b", count=3)
    assert counts(read()) == {"a": (10, 3), "b": (10, 3)}
