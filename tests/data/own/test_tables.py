import csv
import io
from pathlib import Path

import openpyxl
import pytest

from ulcbm_lib.data.own.finder import ImageFinder, KnownImage
from ulcbm_lib.data.own.labels import read_labels
from ulcbm_lib.errors import InputError

IMAGES = [
    KnownImage(f"{kind}/{file}", f"x{kind}{file}", kind)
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


def opened(path, images=IMAGES):
    return read_labels(path, ImageFinder(images, Path("/data/pets")), required=False)


def typed(tmp_path, text, images=IMAGES):
    (tmp_path / "a.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
    return opened(tmp_path / "a.csv", images)


def read(tmp_path, rows, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    (tmp_path / "labels.csv").write_bytes(text.getvalue().encode(encoding))
    found = opened(tmp_path / "labels.csv")
    return found.answers, [row.image for row in found.strays]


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
    assert opened(tmp_path / "a.xlsx").answers == WANTED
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
    images = [*IMAGES, KnownImage("cat/skipped.jpg", "", "")]
    assert typed(tmp_path, "file,tail / cat1.jpg,yes", images).answers == {(0, "tail"): True}


def test_an_attribute_may_have_a_value_that_also_means_no(tmp_path):
    answers, _ = read(tmp_path, [["file", "sex"], ["cat1.jpg", "f"], ["dog1.jpg", "m"]])
    assert [key for key, present in answers.items() if present] == [(0, "sex: f"), (2, "sex: m")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS, "has no header"),
        ([["cat1.jpg"], ["dog1.jpg"]], "labels no image"),
        ([["file", "tail"], ["2.jpg", "yes"]], "2 images are named"),
        ([["file", "tail"], ["cat1.jpg", "yes"], ["dog1.jpg", "yse"]], "line 3: 'tail' is 'yse'"),
        ([["file", "tail"], ["cat1.jpg", "v"], ["dog1.jpg", ""]], "line 2: 'tail' is 'v'"),
        ([["file", "tail"], ["cat1.jpg", "✓"], ["dog1.jpg", "x"]], "line 3: 'tail' is 'x'"),
        ([["file", "tail"], ["cat1.jpg", "yes"], ["dog1.jpg", "-"]], "line 3: 'tail' is '-'"),
        ([["file", "concept"], ["cat1.jpg", "tail"], ["dog1.jpg", "paw"]], "Add a column called"),
        ([["cat1", "yes"], ["dog1", "no"]], "has no header"),
        ([["file", "tail"], ["cat1.jpg", "yes"], ["cat/cat1.jpg", "no"]], "contradicts line 2"),
        ([["file", "tail", "Tail"], ["cat1.jpg", "yes", "no"]], "column 3 has no name of its own"),
    ],
)
def test_doubt_is_an_error_that_names_its_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, rows)


NUMBERED = [
    KnownImage(f"{'cat' if n < 4 else 'dog'}/{n}.jpg", f"x{n}", "cat" if n < 4 else "dog")
    for n in range(1, 7)
]
TAILS = {(0, "tail"): True, (1, "tail"): False, (2, "tail"): False, (3, "tail"): True}


@pytest.mark.parametrize(
    "text",
    [
        ",image,tail / 0,1,1 / 1,2,0 / 2,3,0 / 3,4,1",  # pandas
        "Unnamed: 0,image,tail / 0,1,1 / 1,2,0 / 2,3,0 / 3,4,1",
        ",leaf,tail / 0,1,1 / 1,2,0 / 2,3,0 / 3,4,1",
        '"","image","tail" / "1",4,1 / "2",3,0 / "3",2,0 / "4",1,1',  # R
        '"image","tail" / "1",4,1 / "2",3,0 / "3",2,0 / "4",1,1',
        "id,tail,file_name / 4,1,1.jpg / 3,0,2.jpg / 2,0,3.jpg / 1,1,4.jpg",
        "image,tail / 1,1 / 2,-1 / 3,-1.0 / 4,+1",
        "image,tail / 1,1.000e+00 / 2,0E+00 / 3,0.0 / 4,1",
        "image,tail / 1,+ / 2,- / 3,− / 4,+",
        "image,tail / 1,x / 2,no / 3,no / 4,X / 5,",
        "image,tail / 1,x / 2,- / 3,- / 4,x",
        "image,concept,value / 1,tail,1 / 2,tail,0 / 3,tail,0 / 4,tail,1 / 5,tail,?",
        "Filename,Concept,Answer / 1,tail,y / 2,tail,n / 3,tail,n / 4,tail,y",
    ],
)
def test_photos_that_are_named_by_number_get_their_own_labels(tmp_path, text):
    assert typed(tmp_path, text, NUMBERED).answers == TAILS


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("class_id", "0 0 0 1"),
        ("target", "0 0 0 1"),
        ("Fold", "1 2 1 2"),
        ("patientID", "P1 P2 P1 P3"),
        ("annotator_2", "A A B B"),
        ("Klasse", "3 3 3 7"),
        ("camera", "Nikon Nikon Nikon Nikon"),
        ("confidence", "0.5 0.9 0.75 0.9"),
    ],
)
def test_a_column_about_the_photo_is_no_concept_and_is_named(tmp_path, heading, cells):
    rows = zip(range(1, 5), cells.split(), [1, 0, 0, 1], strict=True)
    text = " / ".join([f"image,{heading},tail", *(",".join(map(str, row)) for row in rows)])
    found = typed(tmp_path, text, NUMBERED)
    assert (found.answers, found.remarks) == (TAILS, f" Not read as concepts: {heading}.")


def test_grades_are_an_attribute_and_a_concept_may_share_a_word_with_such_a_column(tmp_path):
    found = typed(tmp_path, "image,spots,skin fold / 1,0,1 / 2,2,0 / 3,1,0 / 4,2,0", NUMBERED)
    seen = {pair for pair, present in found.answers.items() if present and pair[0] < 2}
    assert seen == {(0, "spots: 0"), (0, "skin fold"), (1, "spots: 2")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f"image,tail / 1,{tick} / 2, / 3,{tick}", "an empty cell mean no") for tick in "yx1"),
        ("image,tail,paw / 1,yes,no / 2,,yes", "'tail' has only yes and empty cells"),
        ("image,concept,present / 1,tail,x / 2,tail,", "an empty cell mean no"),
        ("image,tail / 1,0 / 2,1 / 3,11 / 4,1", "line 4: 'tail' is '11'"),
        ("image,tail / 1,0 / 2,9 / 3,9 / 4,1 / 5,0", "line 3: 'tail' is '9'"),
        ("image,tail,paw / 1,1,0 / 2,-1,1", "line 3 has -1, and line 2 has 0. Does -1 mean"),
        ("left,right,tail / 1,2,yes / 2,3,no / 3,4,no", "both 'left' and 'right' could name"),
    ],
)
def test_what_could_be_meant_in_two_ways_is_asked(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        typed(tmp_path, text, NUMBERED)


def test_a_question_mark_says_that_nobody_has_looked(tmp_path):
    assert typed(tmp_path, "image,tail / 1,yes / 2,?", NUMBERED).answers == {(0, "tail"): True}


@pytest.mark.parametrize(
    "text",
    [
        "image,class,tail / cat1.jpg,dog,yes / 2.jpg,cat,no",
        "image,class,tail / cat1.jpg,lion,yes / 2.jpg,cat,no",
        "image,animal,tail / cat1.jpg,dog,yes / 2.jpg,cat,no",
        "image,class,concept,present / cat1.jpg,dog,tail,yes / 2.jpg,cat,tail,no",
    ],
)
def test_a_row_of_another_class_is_never_applied(tmp_path, text):
    found = typed(tmp_path, text)
    assert found.answers == {(1, "tail"): False}
    assert "such as 'cat1.jpg' of the class" in found.remarks


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in ["Our labels"], ["image", "tail"], [1, "yes"], [2, "no"], [3], [4, "yes"]:
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B4:B5")
    legend = book.create_sheet("Legend", 0)
    for row in ["image", "The file's name"], ["tail", "Long or short"], [1, "=TRUE()"]:
        legend.append(row)
    return book


def test_merged_cells_are_read_and_a_legend_is_not(tmp_path, book):
    book.save(tmp_path / "a.xlsx")
    assert opened(tmp_path / "a.xlsx", NUMBERED).answers == TAILS


def test_a_formula_with_no_stored_value_is_named(tmp_path, book):
    book["Sheet"]["B6"] = '=IF(A6>3,"yes","no")'
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="B6 of 'Sheet' is a formula with no stored value"):
        opened(tmp_path / "a.xlsx", NUMBERED)
