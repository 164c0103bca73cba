import openpyxl
import pytest

from ulcbm_lib.data.checks import Checks
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.errors import InputError


def split(*names):
    return Split([Picture(name, name, None) for name in names], [int("dog" in n) for n in names])


PETS = Dataset("pets", ["cat", "dog"], split("cat/é.jpg", "cat/1", "dog/1"), split("dog/2"))
POOLS = [["black fur", "whiskers"], ["black fur", "long, wet nose", "tail"]]
CLEAN = 'image,concept,present\ncat/é.jpg,whiskers,1\ndog/1,"long, wet nose",0\n'


@pytest.fixture
def known(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "checked.csv").write_bytes(text.encode(encoding))
        return Checks.read(tmp_path / "checked.csv", PETS).known(POOLS).tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy checks;;\r\n;;\r\nImage;Concept;Present\r\n"
        "cat/é.jpg;Whiskers;TRUE\r\n;;\r\ndog/1;A long, wet nose;FALSE\r\n",
        "present\tnote\timage\tconcept\nyes\t\te\u0301.JPG\twhiskers\n"
        "No\t?\tdog\\1\tlong, wet nose",
        CLEAN + "cat/1,whiskers,\ncat/1,black fur\nimage,concept,present\né.jpg, whiskers, y\n",
        CLEAN + "cat/1,tail,0\n",
        CLEAN.replace("present", "Present?").replace(",1", ",T").replace(",0", ",F"),
        CLEAN.replace(",1", ",WAHR").replace(",0", ",FAUX"),
    ],
)
def test_files_as_people_save_them(known, text):
    assert known(text) == [[-1, 1, -1], [-1, -1, -1], [-1, 0, -1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "dog/11,tail,0", "line 4: pets has no image 'dog/11' .the nearest is 'dog/1'"),
        (CLEAN + "dog/2,tail,0", "line 4: 'dog/2' is a test image"),
        (CLEAN + "1,tail,0", "line 4: 2 images are named '1'"),
        (CLEAN + "dog/1,tale,0", "line 4: no class has the concept 'tale' .the nearest is 'tail'"),
        (CLEAN + "é.jpg,The whiskers,no", "line 4 contradicts line 2 on 'whiskers'"),
        (CLEAN + "dog/1,,no", "line 4 lacks its image or its concept"),
        (CLEAN + "dog/1,tail,maybe", "line 4: present is 'maybe'"),
        (CLEAN.replace(",0", ",1"), "Add the absent concepts"),
        (CLEAN.partition("\n")[2], "has no header"),
        (CLEAN.replace("present", "present,present"), "two columns named present"),
    ],
)
def test_a_wrong_file_is_explained(known, text, message):
    with pytest.raises(InputError, match=message):
        known(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings_that_spreadsheets_write(known, encoding):
    assert known(CLEAN, encoding) == known(CLEAN)


def test_a_workbook_with_its_own_true_and_false(known, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Image", "Concept", "Present?"])
    book.active.append(["cat/é.jpg", "whiskers", True])
    book.active.append(["dog/1", "long, wet nose", 0.0])
    book.save(tmp_path / "a.xlsx")
    assert Checks.read(tmp_path / "a.xlsx", PETS).known(POOLS).tolist() == known(CLEAN)


def test_a_sorted_sheet_loses_no_answer_and_says_how_many(tmp_path):
    lines = ["image,concept,present", "cat/1,whiskers,no", "é.jpg,whiskers,yes", "dog/1,tail,no"]
    (tmp_path / "a.csv").write_text("\n".join(sorted(lines)), encoding="utf-8")
    assert Checks.read(tmp_path / "a.csv", PETS).summary.startswith("Read 3 answers on 3 images")
