import csv
import io
from pathlib import Path

import openpyxl
import pytest

from ulcbm_lib.data.labels import Known, read_labels
from ulcbm_lib.errors import InputError

IMAGES = [
    Known(f"{kind}/{file}", f"x{kind}{file}", kind)
    for kind in ("cat", "dog")
    for file in (f"{kind}1.jpg", "2.jpg")
]
HEADER = ["img_name", "label", "Long_tail", "coat"]
ROWS = [
    ["cat1.jpg", "Cat", "yes", "café"],
    ["dog1.jpg", "Dog", "no", ""],
    ["2.jpg", "Dog", "", "grey"],
]
WANTED = {
    (0, "long tail"): True,
    (0, "coat: café"): True,
    (0, "coat: grey"): False,
    (2, "long tail"): False,
    (3, "coat: café"): False,
    (3, "coat: grey"): True,
}


def read(tmp_path, rows, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    (tmp_path / "labels.csv").write_bytes(text.getvalue().encode(encoding))
    return read_labels(tmp_path / "labels.csv", ["cat", "dog"]).about(IMAGES, Path("/data/pets"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_way_of_saving_gives_the_same_answers(tmp_path, delimiter, encoding):
    assert read(tmp_path, [HEADER, *ROWS], delimiter, encoding) == (WANTED, [])


@pytest.mark.parametrize(
    "rows",
    [
        [row[::-1] for row in (HEADER, *ROWS)],
        [HEADER, *ROWS, ["Total", "", "1", "2"]],
        sorted([HEADER, *ROWS]),
        [["Our labels", "", "", ""], [], HEADER, *ROWS],
        [["Our labels"], HEADER, *ROWS, HEADER, *ROWS],
        [["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))],
        [[*HEADER, "Notes"], *([*row, "blurred"] for row in ROWS)],
        [HEADER, *([row[0][:-4], *row[1:]] for row in ROWS)],
        [HEADER, *([f"C:\\old\\pets\\{row[1]}\\{row[0].upper()}", *row[1:]] for row in ROWS)],
        [HEADER, ["cat1.jpg", "cat", "WAHR", "Café"], ["dog1.jpg", "dog", "0.0", "N/A"], ROWS[2]],
    ],
    ids=[
        "reversed",
        "total",
        "sorted",
        "title",
        "joined",
        "index",
        "notes",
        "stems",
        "elsewhere",
        "words",
    ],
)
def test_any_way_of_laying_it_out_does_too(tmp_path, rows):
    assert read(tmp_path, rows) == (WANTED, [])


def test_a_workbook_and_the_long_form_are_read(tmp_path):
    book = openpyxl.Workbook()
    for row in HEADER, [*ROWS[0][:2], True, "café"], *ROWS[1:]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx", ["cat", "dog"]).about(IMAGES, tmp_path)[0] == WANTED
    long = [
        ["image", "concept", "present", "pixel_id"],
        ["renamed.jpg", "A tail", "y", "xdog2.jpg"],
    ]
    assert read(tmp_path, [*long, ["cat1.jpg", "tail", "n", "xgone"]]) == (
        {(3, "tail"): True},
        ["cat1.jpg"],
    )


def test_a_row_on_another_folders_image_of_the_same_name_is_a_stray(tmp_path):
    assert read(tmp_path, [["file", "tail"], ["test/cat/2.jpg", "yes"]]) == ({}, ["test/cat/2.jpg"])


def test_an_image_whose_pixels_are_unknown_gets_only_its_own_rows(tmp_path):
    (tmp_path / "a.csv").write_text("file,tail\ncat1.jpg,yes\n")
    images = [*IMAGES, Known("cat/skipped.jpg", "", "")]
    assert read_labels(tmp_path / "a.csv", ["cat"]).about(images, tmp_path)[0] == {
        (0, "tail"): True
    }


def test_an_attribute_may_have_a_value_that_also_means_no(tmp_path):
    answers, _ = read(tmp_path, [["file", "sex"], ["cat1.jpg", "f"], ["dog1.jpg", "m"]])
    assert [key for key, present in answers.items() if present] == [(0, "sex: f"), (2, "sex: m")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS, "has no header"),
        ([["cat1.jpg"], ["dog1.jpg"]], "is no table"),
        ([["file", "tail"], ["2.jpg", "yes"]], "2 images are named"),
        ([["file", "tail"], ["cat1.jpg", "yes"], ["dog1.jpg", "yse"]], "line 3: 'tail' is 'yse'"),
        ([["file", "tail"], ["cat1.jpg", "x"], ["dog1.jpg", ""]], "Write yes, no or nothing"),
        ([["file", "tail"], ["cat1.jpg", "yes"], ["cat/cat1.jpg", "no"]], "contradicts line 2"),
        ([["file", "tail", "Tail"], ["cat1.jpg", "yes", "no"]], "column 3 has no name of its own"),
    ],
)
def test_doubt_is_an_error_that_names_its_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, rows)
