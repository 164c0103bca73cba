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
        ("blue-gray wings", "blue gray wings", ""),
        ("teal fur", "teal fur", ""),
        ("jet engine", "jet engine", ""),
        ("leather jacket", "leather jacket", ""),
        ("row of windows", "row of windows", ""),
        ("yellow wing bars", "yellow wing bars", ""),
        ("black under tail", "black under tail", ""),
        ("grass", "grass", ""),
        ("long, black bill", "black bill", "long"),
        ("orange powdery spots", "orange spots", "powdery"),
        ("black nose with a halo", "black nose", "with a halo"),
        ("scaly skin", "", "scaly"),
        ("many spots", "", "many"),
        ("six legs", "", "six"),
        ("head with green spots", "", "with green spots"),
    ],
)
def test_every_word_is_checked_or_left_out_of_the_name(text, checked, unchecked):
    phrase = read_phrase(text)
    assert (phrase.checked, " ".join(phrase.unchecked)) == (checked, unchecked)
    assert phrase.whole == (not unchecked)


@pytest.mark.parametrize(
    ("text", "colours"),
    [
        ("yellowish belly", ("yellow",)),
        ("whitish throat", ("white",)),
        ("reddish-brown cap", ("red brown",)),
        ("dark brown wings", ("dark brown",)),
        ("black and white stripes", ("black", "white")),
        ("leather jacket", ()),
    ],
)
def test_a_colour_is_read_only_where_one_was_written(text, colours):
    assert read_phrase(text).colours == colours
    assert palette_of(colours, Config()).shape[1] == 1 + len(colours)


@pytest.mark.parametrize(
    ("problem", "texts"),
    [
        (
            "negation",
            "no stripes,without a tail,not orange fur,hairless tail,isn't red,non-red bill",
        ),
        (
            "reword",
            "yellow bill and black legs,black line through the eye,ears on fire,white-tipped tail,"
            "red-eyed,black or brown eyes,yellow bill black legs,red and white and blue flag",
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
    answers = ["Bushy tail", "a tail", "soft red fur", "foxes", "healthy", "no stripes"]
    answers += ["orange", "fur color", "cytoplasm", "hair " * 20]
    assert checkable(answers, ["red fox", "zebra"]) == [
        "bushy tail",
        "cytoplasm",
        "red fur",
        "tail",
    ]
