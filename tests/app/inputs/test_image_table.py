import pytest

from ulcbm_lib.app.inputs.image_table import layout_of
from ulcbm_lib.errors import InputError

ROWS = [f"photos/{n}.jpg,{'cat' if n % 2 else 'dog'}" for n in range(60)]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(60):
        (tmp_path / "photos" / f"{number}.jpg").touch()

    def layout(header, rows, encoding="utf-8"):
        (tmp_path / "a.csv").write_text("\n".join([header, *rows]), encoding)
        return layout_of(tmp_path / "a.csv")

    return layout


def numbers(classes):
    return {int(path.stem) for paths in classes.values() for path in paths}


def test_a_table_as_a_spreadsheet_saves_it_is_a_folder_of_classes(read, tmp_path):
    plain = read("image,class", ROWS)
    assert (plain.root, list(plain.train), plain.test) == (tmp_path / "photos", ["cat", "dog"], {})
    rows = [f"{n};{row.replace(',', ';').replace('/', chr(92))};" for n, row in enumerate(ROWS)]
    assert read(";Image;Class name;Notes", [*rows, ";;;", rows[0]], "utf-16") == plain


def test_an_accent_is_the_same_however_it_is_stored(read):
    rows = [row.replace("cat", "\u00e9" if n % 4 == 1 else "e\u0301") for n, row in enumerate(ROWS)]
    assert list(read("image,class", rows).train) == ["dog", "\u00e9"]


def test_with_three_splits_validation_trains(read):
    rows = [f"{row},{['Train', 'validation', 'TEST'][n % 3]}" for n, row in enumerate(ROWS)]
    assert numbers(read("image,class,split", rows).test) == set(range(2, 60, 3))


def test_a_group_stays_on_one_side_while_others_come_and_go(read):
    rows = [f"{row},patient {n // 4}" for n, row in enumerate(ROWS)]
    tested = numbers(read("image,class,group", rows).test)
    assert 4 <= len(tested) <= 28 and all(n // 4 * 4 + 3 - n % 4 in tested for n in tested)
    gone = min(set(range(60)) - tested)
    assert numbers(read("image,class,group", rows[:gone] + rows[gone + 4 :]).test) == tested


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("file,kind", ROWS, "needs the columns image and class"),
        ("image,class", [*ROWS, "photos/99.jpg,cat"], "line 62: there is no file"),
        ("image,class", [*ROWS, "photos/0.jpg,cat"], "line 62 contradicts line 2"),
        ("image,class", ["photos/0.jpg,", *ROWS[1:]], "line 2 lacks"),
        ("image,class", ROWS[::2], "has 1 classes"),
        ("image,class,split", [f"{ROWS[0]},test", *ROWS[1:]], "line 3: the split ''"),
        ("image,class,split", [f"{row},train" for row in ROWS], "no row of the split test"),
        ("image,class,group", [f"{row},one" for row in ROWS], "No group"),
        (
            "image,class,split,group",
            [f"{row},{'test' if n < 9 else 'train'},{n // 2}" for n, row in enumerate(ROWS)],
            "the group '4' both trains and tests",
        ),
    ],
)
def test_a_table_that_could_mislead_is_refused(read, header, rows, message):
    with pytest.raises(InputError, match=message):
        read(header, rows)
