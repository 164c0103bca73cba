import openpyxl
import pytest

from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.errors import InputError
from ulcbm_lib.settings.profile import load_settings


def split(*names):
    return Split([Picture(name, name, None) for name in names], [int("dog" in n) for n in names])


PETS = Dataset("own", ["cat", "dog"], split("cat/é.jpg", "cat/1", "dog/1"), split("dog/2"))
POOLS = {"cat": ["black fur", "whiskers"], "dog": ["black fur", "long, wet nose", "tail"]}
CLEAN = 'image,concept,present\ncat/é.jpg,whiskers,1\ndog/1,"long, wet nose",0\n'
ANSWERS = {(0, "whiskers"): True, (2, "long, wet nose"): False}


@pytest.fixture
def read(tmp_path):
    """`way` is a setting, or else the file lies in the run's folder."""

    def annotations(text, encoding="utf-8", way="checked", file="a.csv"):
        path = tmp_path / (file if way else "labels.csv")
        if text:
            path.write_bytes(text.encode(encoding))
        settings = load_settings("own", {"images": "pets"} | ({way: str(path)} if way else {}))
        found = Annotations(PETS, settings, ReviewFiles(tmp_path))
        found.fit_to(POOLS)
        return found

    return annotations


@pytest.mark.parametrize("way", ["checked", "labels", None])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy checks;;\r\n;;\r\nImage;Concept;Present\r\n"
        "cat/é.jpg;Whiskers;TRUE\r\n;;\r\ndog/1;A long, wet nose;FALSE\r\n",
        "present\tnote\timage\tconcept\nyes\t\te\u0301.JPG\twhiskers\n"
        "No\t?\tdog\\1\tlong, wet nose",
        CLEAN + "cat/1,whiskers,\ncat/1,black fur\nimage,concept,present\né.jpg, whiskers, y\n",
        CLEAN + "cat/1,black fur,?\ndog/2,tail,0\ndog/11,tail,0",
        'image,whiskers,"long, wet nose"\né.jpg,yes,?\ndog/1,?,no',
        CLEAN.replace("present", "Present?").replace(",1", ",T").replace(",0", ",F"),
        CLEAN.replace(",1", ",WAHR").replace(",0", ",FAUX"),
    ],
)
def test_files_as_people_save_them_are_read_alike_in_every_way(read, text, way):
    assert read(text, way=way).answers == ANSWERS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,tail,0", "line 4: 2 images are named '1'"),
        (CLEAN + "dog/1,tale,0", "line 4: no class has the concept 'tale' .the nearest is 'tail'"),
        (CLEAN + "é.jpg,The whiskers,no", "line 4 contradicts line 2 on 'whiskers'"),
        (CLEAN + "dog/1,,no", "line 4 lacks its image or its concept"),
        (CLEAN + "dog/1,tail,maybe", "line 4: 'present' is 'maybe'"),
        (CLEAN.replace(",0", ",1"), "Add the absent concepts"),
        (CLEAN.partition("\n")[2], "has no header"),
        (CLEAN.replace("present", "present,present"), "could be the column present"),
    ],
)
def test_a_wrong_file_is_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings_that_spreadsheets_write(read, encoding):
    assert read(CLEAN, encoding).answers == ANSWERS


def test_a_workbook_with_its_own_true_and_false(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Image", "Concept", "Present?"])
    book.active.append(["cat/é.jpg", "whiskers", True])
    book.active.append(["dog/1", "long, wet nose", 0.0])
    book.save(tmp_path / "a.xlsx")
    assert read(None, file="a.xlsx").answers == ANSWERS


def test_a_sorted_sheet_loses_no_answer_and_says_what_it_left_with_no_path(read):
    lines = ["image,concept,present", "cat/1,whiskers,no", "é.jpg,whiskers,yes", "dog/1,tail,no"]
    assert read("\n".join(sorted([*lines, "dog/2,tail,no", "dog/11,tail,no"]))).notes == [
        "Read 3 answers on 3 training images from a.csv. Those on 1 test or skipped images do not "
        "train. 1 of its images are not in the folder, or have been replaced, such as 'dog/11' in "
        "line 3."
    ]


def test_a_yes_in_the_sheet_does_not_undo_a_strike(read):
    found = read(CLEAN + "cat/1,tail,yes")
    assert found.answers == ANSWERS
    assert "left out for dropped concepts: tail (cat)" in found.notes[-1]


def test_a_yes_in_the_labels_does_and_says_so(read):
    found = read(CLEAN + "cat/1,tail,yes", way="labels")
    assert found.answers[1, "tail"]
    assert "the class does not list: tail (cat)" in found.notes[-1]


@pytest.mark.parametrize("way", ["labels", None])
def test_a_new_concept_enters_the_model_unless_it_would_always_be_seen(read, way):
    found = read("image,collar,reviewed\ncat/1,no,yes\ndog/1,yes,yes", way=way)
    assert set(found.concepts).difference(*POOLS.values()) == {"collar"}
    assert found.notes[1:] == [
        "No concept, since no image is said to lack it: reviewed.",
        "No concept until 3 images have it, and as many not: collar.",
    ]


@pytest.mark.parametrize("row", ["", "dog/2,tail,no,xdog/2", "cat/1,struck,no,xcat/1"])
def test_corrections_that_cannot_teach_are_no_answers(read, row):
    assert not read(f"image,concept,present,pixel_id\n{row}", way=None).answers
