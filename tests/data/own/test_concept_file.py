import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulcbm_lib.data import limits
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.own.concept_file import pools_as_yaml, read_pools
from ulcbm_lib.errors import InputError

CLASSES = ["001.Red_fox", "grizzly+bear"]
POOLS = {"001.Red_fox": ["black nose", "long, red tail"], "grizzly+bear": ["black nose", "hump"]}
CSV = 'red fox,black nose\nred fox,"long, red tail"\ngrizzly bear,black nose\ngrizzly bear,hump\n'


@pytest.fixture
def read(tmp_path):
    def pools(name, text, classes=CLASSES):
        (tmp_path / name).write_bytes(text.encode())
        return read_pools(tmp_path / name, classes)

    return pools


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(POOLS)),
        ("a.JSON", "\ufeff" + json.dumps(POOLS, indent="\t")),
        ("a.yaml", pools_as_yaml(POOLS, "a model")),
        (
            "a.yml",
            "Grizzly Bear: [The hump., hump, A black  nose]\r\n"
            "red_fox:\r\n- long, red tail\r\n-\r\n"
            "red_fox: [black nose]",
        ),
        ("a.csv", "class,concept\n" + CSV),
        ("a.csv", CSV),
        ("a.csv", 'Red fox,grizzly bear\nblack nose,black nose\n"long, red tail",hump\n'),
        ("a.csv", 'red fox,"black nose\nlong, red tail"\ngrizzly bear,"- hump\n- black nose"'),
        ("a.csv", 'red fox,"long, red tail, black nose"\ngrizzly bear,"hump, black nose"'),
        ("a.csv", 'red fox,"long, red tail; black nose"\ngrizzly bear,hump; black nose'),
        ("a.csv", "Class name,Concepts,\n" + CSV + "class,concept\n"),
        (
            "a.csv",
            "\ufeffMy animals;;\r\n;;\r\nConcept;Note;Class\r\nblack nose;?;Red fox\r\n"
            "long, red tail;;\r\n\r\nhump;;grizzly bear\r\nblack nose;;\r\n",
        ),
    ],
)
def test_every_form_gives_the_same_pools(read, name, text):
    assert read(name, text) == POOLS


def test_two_cells_of_lists_are_never_fused(read):
    text = 'class,concept\ncat,"fur, whiskers"\ncat,"paws, tail"'
    assert read("a.csv", text, ["cat"]) == {"cat": ["fur", "paws", "tail", "whiskers"]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_that_spreadsheets_write(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("class\tconcept\ncafé\tcrème\ncafé\tcup".encode(encoding))
    assert read_pools(tmp_path / "a.csv", ["café"]) == {"café": ["crème", "cup"]}


def test_a_workbook_with_one_column_a_class(tmp_path):
    book = openpyxl.Workbook()
    for row in [["My animals"], [], list(POOLS), *zip(*POOLS.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_pools(tmp_path / "a.xlsx", CLASSES) == POOLS


def test_yaml_keeps_what_looks_like_a_value(read):
    assert read("a.yaml", "no: [on, 3.50]\n007: [null, t-shirt]", ["007", "no"]) == {
        "007": ["null", "t-shirt"],
        "no": ["3.50", "on"],
    }


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.text("ab:#-=$<>'\",[é猫 ", min_size=1, max_size=12).map(concept_text).filter(bool))
def test_saved_pools_are_read_back(tmp_path_factory, phrase):
    path, pools = tmp_path_factory.mktemp("pools") / "a.yaml", {"A+": [f"x{phrase}", "y"]}
    path.write_text(pools_as_yaml(pools, "a model"), encoding="utf-8")
    assert read_pools(path, ["A+"]) == pools


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CSV + "grizly,claws", "class 'grizly'.*the nearest is 'grizzly.bear'"),
        ("a.csv", "class,concept\nred fox,tail", "lacks the class 'grizzly.bear'"),
        ("a.csv", CSV.replace('"', ""), "line 2: 'red tail' is in a column with no name"),
        ("a.csv", "animal,looks\n" + CSV, "has no header"),
        ("a.json", '{"red fox": ["a", "b"],\n}', "line [12]"),
        ("a.json", '{"red fox": "tail, nose"}', "'red fox' has no list"),
        ("a.json", '["tail"]', "names no classes"),
        ("a.yaml", "", "names no classes"),
        ("a.yaml", "red fox: tail, nose", "line 1: this is no list"),
        ("a.yaml", "red fox:\n- tail\n- colour: red", "line 3: .* colon in quotes"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep JSON"),
        pytest.param("a.yaml", "- " * 5_000, "nested too deeply", id="deep YAML"),
        ("a.yaml", "red fox:\n- tail\n  - paws\n- nose", "line 2: this phrase runs on"),
        ("a.yaml", 'red fox:\n- nose\n- "tail\n- paws', "line 3: a quote opens here"),
        ("a.csv", CSV.replace('tail"', "tail"), "line 2: a quote opens here"),
        ("a.csv", CSV + 'red fox,"whiskers, paws"', "line 5: .* may be one concept or 2"),
        ("a.xlsx", "half", "not a whole workbook"),
        ("a.docx", "", "Save it as"),
    ],
)
def test_a_wrong_file_is_explained(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_a_class_may_have_few_concepts_unless_the_method_needs_more(tmp_path):
    (path := tmp_path / "a.yaml").write_text("cat: [tail]\ndog:\n")
    assert read_pools(path, ["cat", "dog"]) == {"cat": ["tail"], "dog": []}
    with pytest.raises(InputError, match="'cat' 1 of the 2 concepts"):
        read_pools(path, ["cat", "dog"], least=2)


def test_a_name_that_fits_two_classes_is_refused(read):
    with pytest.raises(InputError, match="matches no single folder"):
        read("a.yaml", "red fox: [x, y]", ["Red_fox", "red-fox"])


@pytest.mark.parametrize("limit", ["CONCEPTS", "CONCEPTS_A_CLASS", "TEXT_BYTES"])
def test_a_limit_is_named(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=r"limits? (of|are) .*\b1\b"):
        read("a.csv", CSV)
