import pytest

from ulcbm_lib.pretrained.language import Reply, parse_reply


@pytest.mark.parametrize(
    "text",
    [
        "- black bill\n- long tail",
        "Sure! Here they are:\r\n\r\n1. **black bill**\r\n2) long tail\r\n\r\nI hope this helps.",
        "* **black bill**: it is hooked\n* long tail - for steering",
        "black bill\nlong tail\n",
        "1. **Color:** black bill\n2. **Shape**: long tail",
        "<think>\n- perhaps wings\n- or not\n</think>\n- black bill\n- long tail",
        "- perhaps wings\n</think>\n- **Head:**\n  - black bill\n- long tail",
    ],
)
def test_lists_as_models_write_them(text):
    assert parse_reply(Reply(text, cut_off=False)) == ["black bill", "long tail"]


def test_a_cut_line_is_dropped():
    assert parse_reply(Reply("- 3.5 feet wide\n- long ta", cut_off=True)) == ["3.5 feet wide"]


@pytest.mark.parametrize(
    "text", ["", "I'm sorry, I can't help with that.", "- \n- ...", "<think>\n- fur\n- paws"]
)
def test_no_list_gives_no_phrase(text):
    assert parse_reply(Reply(text, cut_off=False)) == []
