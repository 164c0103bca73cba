"""A user's labels, as the full table that ProbCBM needs."""

import pytest
from PIL import Image

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.own.attributes import read_attributes
from ulcbm_lib.data.spec import Source
from ulcbm_lib.errors import InputError


def split_of(*names):
    pictures = [Picture(f"{name}.jpg", name * 12, Image.new) for name in names]
    return Split(pictures, [int(name[0] == "d") for name in names])


DATASET = Dataset(
    "own", ["cat", "dog"], split_of("c1", "c2", "c3", "d1", "d2"), split_of("c9", "d9")
)


def read(folder, *lines):
    (folder / "labels.csv").write_text("\n".join(lines))
    return read_attributes(DATASET, Source(labels=[folder / "labels.csv"]))


def test_a_missing_answer_is_that_of_the_classs_training_images(tmp_path):
    found = read(
        tmp_path,
        "image,tail,collar",
        *("c1.jpg,yes,no", "c2.jpg,yes,no", "c3.jpg,?,no", "c9.jpg,no,yes"),
        *("d1.jpg,no,no", "d2.jpg,?,no"),
    )
    assert found.names == ["tail"]  # only a test image has a collar
    assert found.labels(DATASET.train)[:, 0].tolist() == [True, True, True, False, False]
    assert found.labels(DATASET.test)[:, 0].tolist() == [False, False]
    assert "collar" in found.notes[0] and found.notes[-1].startswith("40% of the training")


def test_the_values_of_an_attribute_are_corrected_together(tmp_path):
    rows = ["c1.jpg,grey,yes", "c2.jpg,red,no", "c3.jpg,red,no", "d1.jpg,grey,no", "d2.jpg,red,yes"]
    found = read(tmp_path, "image,fur,tail", *rows)
    groups = dict(zip(found.names, found.groups, strict=True))
    assert groups == {"fur: grey": "fur", "fur: red": "fur", "tail": "tail"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["c1.jpg,yes", "c2.jpg,no", "c3.jpg,no"], "No training image of 'dog' has an answer on"),
        (["c1.jpg,no", "d1.jpg,no", "c9.jpg,yes"], "both yes and no of no concept"),
    ],
)
def test_labels_that_leave_a_class_to_a_guess_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "image,tail", *rows)
