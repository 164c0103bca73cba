"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

import re
from collections.abc import Sequence

from lemminflect import getAllLemmas

from ulcbm_lib.method.located.phrases import Phrase, read_phrase

QUESTION = (
    'Which parts can be seen in a photo of "{}"? '
    "List each part, with its colour if it always has one."
)
EXAMPLES = {
    "ladybird": "- red shell\n- black spots\n- black head\n- antennae\n- legs",
    "lighthouse": "- white tower\n- red roof\n- lamp\n- windows\n- railing",
}
MOST_WORDS = 3  # in the name of a part


def parts_prompt(class_name: str) -> list[dict[str, str]]:
    messages = []
    for name, answer in EXAMPLES.items():
        messages.append({"role": "user", "content": QUESTION.format(name)})
        messages.append({"role": "assistant", "content": answer})
    return [*messages, {"role": "user", "content": QUESTION.format(class_name)}]


def checkable(answers: Sequence[str], class_names: Sequence[str]) -> list[str]:
    wholes = {read_phrase(name).part for name in class_names}

    def is_part(phrase: Phrase) -> bool:
        uses = getAllLemmas(phrase.noun.rpartition(" ")[2])
        short = 0 < len(phrase.noun.split()) <= MOST_WORDS
        return short and phrase.part not in wholes and ("NOUN" in uses or not uses)

    parts = [text for text in answers if is_part(read_phrase(text))]
    plain = [re.sub("^(a|an|the) ", "", text.lower()) for text in parts]
    return sorted({read_phrase(text).checked or text for text in plain})
