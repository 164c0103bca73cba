from types import SimpleNamespace

import pytest

from ulcbm_lib.app.likeness import like, likenesses
from ulcbm_lib.method.located.outcomes import Outcome


@pytest.mark.parametrize(
    ("class_name", "words"),
    [
        ("tiger", "ears like a tiger's"),
        ("014.Indigo_Bunting", "ears like an Indigo Bunting's"),
        ("healthy", "ears as in healthy"),
        ("cats", "ears as in cats"),
        ("type 2", "ears as in type 2"),
    ],
)
def test_a_class_of_any_name_gives_plain_words(class_name, words):
    assert like("ears", class_name) == words


def test_a_found_concept_is_offered_only_its_own_classs_unchecked_phrase():
    outcomes = [
        {"round ears": Outcome("not checked"), "black nose": Outcome("verified", "black nose")},
        {"long tail": Outcome("not checked")},
    ]
    trained = SimpleNamespace(
        outcomes=outcomes, found_in=[0, 0, 1, 1], found_on=["ear", "nose", "ear", ""]
    )
    assert likenesses(trained, ["tiger", "fox"]) == [
        ("ears like a tiger's", "round ears"),
        ("nose like a tiger's", ""),
        ("ears like a fox's", ""),
        None,
    ]
