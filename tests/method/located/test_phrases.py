import pytest
import torch

from ulcbm_lib.method.located.colours import palette_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.prompt import checkable


@pytest.mark.parametrize(
    ("text", "checked", "unchecked"),
    [
        ("black and white stripes", "black and white stripes", ""),
        ("fur that is purple", "purple fur", ""),
        ("head is red", "red head", ""),
        ("blue-gray wings", "blue grey wings", ""),
        ("teal fur", "teal fur", ""),
        ("jet engine", "jet engine", ""),
        ("row of windows", "row of windows", ""),
        ("leaf margin", "leaf margin", ""),
        ("grass", "grass", ""),
        ("long, black bill", "black bill", "long"),
        ("scaly skin", "skin", "scaly"),
        ("many spots", "spots", "many"),
        ("six legs", "legs", "six"),
        ("ears on fire", "ears", "on fire"),
        ("head with green spots", "head", "with green spots"),
        ("black nose and green wings", "black nose", "green wings"),
    ],
)
def test_every_word_is_checked_or_left_out_of_the_name(text, checked, unchecked):
    phrase = read_phrase(text)
    assert (phrase.checked, " ".join(phrase.unchecked)) == (checked, unchecked)
    assert phrase.whole == (not unchecked)


@pytest.mark.parametrize(
    ("problem", "texts"),
    [
        (
            "negation",
            "no stripes,without a tail,not orange fur,hairless tail,isn't red,non-red bill",
        ),
        ("says nothing", "fur color,orange,body shape,brown coloration"),
        ("not read", "grünes fell,黑色条纹,nucleus shape: round,?"),
    ],
)
def test_what_cannot_be_checked_has_no_part(problem, texts):
    for phrase in map(read_phrase, texts.split(",")):
        assert (phrase.problem, phrase.checked, phrase.whole) == (problem, "", False)


def test_pixels_get_their_colours_names():
    names = ["red", "black", "yellow", "white", "blue"]
    shades = torch.tensor([[13, 2, 2], [1, 1, 1], [14, 13, 2], [14, 14, 14], [3, 5, 12]])
    rows = palette_of(names, Config())[shades @ torch.tensor([256, 16, 1]), 1:]
    assert torch.equal(rows > 0.5, torch.eye(5).bool())


def test_of_a_language_models_phrases_only_parts_and_their_colours_are_kept():
    answers = ["Bushy tail", "a tail", "red fur on its back", "foxes", "healthy", "no stripes"]
    answers += ["orange", "fur color", "cytoplasm", "hair " * 20]
    assert checkable(answers, ["red fox", "zebra"]) == ["cytoplasm", "red fur", "tail"]
