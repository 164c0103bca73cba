import pytest

from ulcbm_lib.data.own.image_table import layout_of
from ulcbm_lib.errors import InputError

ROWS = [f"photos/{n}.jpg,{'cat' if n % 2 else 'dog'}" for n in range(60)]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(60):
        (tmp_path / "photos" / f"{number}.jpg").touch()

    def layout(header, rows, encoding="utf-8", **columns):
        (tmp_path / "a.csv").write_text("\n".join([header, *rows]), encoding)
        return layout_of(tmp_path / "a.csv", columns)

    return layout


def numbers(classes):
    return {int(path.stem) for paths in classes.values() for path in paths}


def test_a_table_as_a_spreadsheet_saves_it_is_a_folder_of_classes(read, tmp_path):
    plain = read("image,class", ROWS)
    assert (plain.root, list(plain.train), plain.test) == (tmp_path / "photos", ["cat", "dog"], {})
    rows = [f"{n};{row.replace(',', ';').replace('/', chr(92))};" for n, row in enumerate(ROWS)]
    saved = read(";Image;Class name;Notes", [*rows, ";;;", rows[0]], "utf-16")
    assert saved.train == plain.train and saved.notes[0].endswith("Not used: Notes.")


@pytest.mark.parametrize(
    ("header", "changed"),
    [
        ("filename,label", lambda row: row),
        ("path,class_name", lambda row: row.replace(".jpg", "")),
        ("id,Species", lambda row: row.replace(".jpg", "").removeprefix("photos/")),
        (
            "image,category,class_id",
            lambda row: f"{row.removeprefix('photos/')},{row[-3:] == 'cat':d}",
        ),
    ],
)
def test_other_headings_and_ways_to_name_a_file(read, header, changed):
    assert read(header, map(changed, ROWS)).train == read("image,class", ROWS).train


@pytest.mark.parametrize("heading", ["group", "patient", "subject_id", "lesion_id", "Group ID"])
@pytest.mark.parametrize("spellings", [("plant {}", "Plant  {}"), ("{}", "00{}", "{}.0")])
def test_a_subject_is_one_group_under_any_heading_and_spelling(read, heading, spellings):
    rows = [f"{row},{spellings[n % len(spellings)].format(n // 6)}" for n, row in enumerate(ROWS)]
    groups = read(f"image,class,{heading}", rows).groups
    assert len({(int(path.stem) // 6, group) for path, group in groups.items()}) == 10
    assert len(set(groups.values())) == 10


@pytest.mark.parametrize("heading", ["subset", "set", "part of the study"])
def test_the_users_split_holds_under_any_heading(read, heading):
    rows = [f"{row},{'test' if n < 20 else 'train'}" for n, row in enumerate(ROWS)]
    assert numbers(read(f"image,class,{heading}", rows).test) == set(range(20))


def test_a_setting_names_a_column_or_says_that_there_is_none(read):
    rows = [f"{row},{n // 2},{n // 4},left" for n, row in enumerate(ROWS)]
    header = "photo,kind,lesion_id,patient,set"
    layout = read(header, rows, **{"class": "Kind", "group": "patient", "split": None})
    assert len(set(layout.groups.values())) == 15 and "Not used: lesion_id, set" in layout.notes[0]
    with pytest.raises(InputError, match="no column 'farm', which columns.group names"):
        read(header, rows, **{"class": "kind", "group": "farm", "split": None})


def test_an_accent_is_the_same_however_it_is_stored(read):
    rows = [row.replace("cat", "\u00e9" if n % 4 == 1 else "e\u0301") for n, row in enumerate(ROWS)]
    assert list(read("image,class", rows).train) == ["dog", "\u00e9"]


def test_with_three_splits_validation_trains(read):
    rows = [f"{row},{['Train', 'validation', 'TEST'][n % 3]}" for n, row in enumerate(ROWS)]
    assert numbers(read("image,class,split", rows).test) == set(range(2, 60, 3))


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("file,kind", ROWS, "needs the columns image and class"),
        (
            "image,class",
            [*ROWS, "photos/99.jpg,cat"],
            "no file for 1 of its rows, such as 'photos/99",
        ),
        ("image,class", [row.replace(".jpg", ".png") for row in ROWS], "no file for 60 of"),
        ("image,class", ["photos/0.jpg,NA", *ROWS[1:]], "line 2 lacks"),
        ("image,class", ["photos/0.jpg,?", *ROWS[1:]], "line 2 lacks"),
        (
            "image,class,lesion_id,patient",
            [f"{row},{n // 2},{n // 4}" for n, row in enumerate(ROWS)],
            "both 'lesion_id' and 'patient' could be the group.*columns.group",
        ),
        ("image,class", [*ROWS, "photos/0.jpg,cat"], "line 62 contradicts line 2"),
        ("image,class", ["photos/0.jpg,", *ROWS[1:]], "line 2 lacks"),
        ("image,class", ROWS[::2], "has 1 classes"),
        ("image,class,split", [f"{ROWS[0]},test", *ROWS[1:]], "line 3: the split ''"),
        ("image,class,split", [f"{row},train" for row in ROWS], "no row of the split test"),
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
