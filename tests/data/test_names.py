import pytest

from ulcbm_lib.data.matching import by_class
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.errors import InputError


@pytest.mark.parametrize(
    "spelling", ["001.Black_footed_Albatross", "black+footed+albatross", "Black-footed Albatross"]
)
def test_spellings_of_a_class_match(spelling):
    name = "Black footed Albatross"
    assert by_class({spelling: 1, "crow": 2}, [name], "list") == {name: 1}


def test_a_missing_class_gets_the_nearest_name():
    with pytest.raises(InputError, match="list has no class 'crab' .the nearest is 'crabb'"):
        by_class({"crabb": 1, "tulip": 2}, ["crab"], "list")


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        (" A black  bill.", "black bill"),
        ("antlers", "antlers"),
        ("a wingspan of 3.5 feet", "wingspan of 3.5 feet"),
        ("T-shirt", "t-shirt"),
    ],
)
def test_concept_text(phrase, text):
    assert concept_text(phrase) == text
