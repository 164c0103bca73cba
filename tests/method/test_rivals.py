import pytest

from ulcbm_lib.method.rivals import contests


def claims(phrase):
    return [[claim[0] for claim in contest] for contest in contests(phrase, ["{word} {rest}"])]


def test_a_colour_is_set_against_the_other_colours():
    ((own, *rivals),) = claims("yellow breast")
    assert own == "yellow breast"
    assert {"white breast", "black breast"} < set(rivals)
    assert own not in rivals


@pytest.mark.parametrize(
    ("phrase", "no_rival"),
    [
        ("black and white wings", {"black wings", "white wings"}),
        ("gray back", {"grey back"}),
        ("rusty-brown feathers", {"brown feathers"}),
        ("four wheels", {"wheel"}),
    ],
)
def test_a_phrase_is_not_its_own_rival(phrase, no_rival):
    rivals = {rival for _, *others in claims(phrase) for rival in others}
    assert rivals
    assert rivals.isdisjoint(no_rival)


def test_each_family_has_its_contest():
    colour, length = claims("long, black bill")
    assert colour[0] == "black long bill"
    assert length == ["long black bill", "short black bill"]


@pytest.mark.parametrize(
    "phrase", ["whiskers", "tired eyes", "{a} $5 t-shirt", "long or short", "猫"]
)
def test_any_other_phrase_stays_whole(phrase):
    ((own, *rivals),) = claims(phrase)
    assert own == phrase
    assert len(rivals) == 11
