"""What a prediction names as missing."""

from ulcbm_lib.app.prediction import Concept, Prediction


def concept(name, probability, contribution, named=True):
    return Concept(name, probability, 0, contribution, None, named, [], 0, name)


def missing(*concepts, rival="zebra"):
    prediction = Prediction("tiger", 0.9, ["tiger"], 0, list(concepts), {}, False, rival)
    return [one.name for one in prediction.missing]


def test_a_concept_that_may_have_been_overlooked_is_not_denied():
    assert missing(concept("white legs", 0.3, 2), concept("mane", 0.02, 1)) == ["mane"]


def test_only_named_concepts_that_speak_against_the_rival_are_missing():
    found = concept("zebra feature 1", 0, 3, named=False)
    assert missing(found, concept("whiskers", 0, -2), concept("hooves", 0, 0.1)) == []
    assert missing(concept("mane", 0, 1), rival=None) == []


def test_the_two_weightiest_are_missing():
    absent = concept("hooves", 0, 1), concept("mane", 0, 3), concept("muzzle", 0, 2)
    assert missing(*absent) == ["mane", "muzzle"]
