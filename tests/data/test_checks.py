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


def test_another_encoding_is_named(known):
    with pytest.raises(InputError, match="'CSV UTF-8'"):
        known(CLEAN, "cp1252")
