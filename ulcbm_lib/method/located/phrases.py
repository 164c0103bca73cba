"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from functools import cache
from lemminflect import getAllLemmas
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.located.colours import BASIC
from ulcbm_lib.method.located.colours import COLOURS
from ulcbm_lib.method.located.colours import palette_of
from ulcbm_lib.method.located.config import Config
import re
import torch


NEGATION = r"\b(no|not|non|never|without|lack\w*|missing|absen\w+|free|zero|\w{3,}less|\w+n t)\b"
LINK = r" (?:with|on|at|in|around|near|above|below|behind|between|along|over|across|from|for|or) "
FILLERS = {"a", "an", "the", "and", "colored", "coloured"}
VAGUE = r"colou?r\w*|size|shape|pattern|texture|appearance|look|length|" + BASIC.replace(" ", "|")


class Phrase(NamedTuple):
    noun: str = ""  # empty if nothing can be checked
    colours: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # words
    problem: str = ""

    @property
    def part(self) -> str:
        """What the detector is asked for."""
        lemmas = (getAllLemmas(word).get("NOUN", [word]) for word in self.noun.split())
        return " ".join(min(forms, key=len) for forms in lemmas)

    @property
    def checked(self) -> str:
        return f"{' and '.join(self.colours)} {self.noun}".strip()

    @property
    def whole(self) -> bool:
        return bool(self.noun) and not self.unchecked


@cache
def read_phrase(text: str) -> Phrase:
    plain = " ".join(re.findall(r"[^\W_]+", text.lower().replace("gray", "grey")))
    if re.search(NEGATION, plain):
        return Phrase(problem="negation")
    if not plain or not plain.isascii() or ":" in text:
        return Phrase(problem="not read")
    plain = re.sub(r"(.+?) (?:that |which )?(?:is|are) (.+)", r"\2 \1", plain)
    words = re.split(LINK, plain)[0].split()
    ands = (n for n in range(1, len(words)) if words[n] == "and" and is_noun(words[n - 1]))
    *before, last = words[: next(ands, None)]
    if re.fullmatch(VAGUE, last):
        return Phrase(problem="says nothing")
    colours, nouns = list[str](), list[str]()
    while before:
        length = 2 if " ".join(before[:2]) in COLOURS else 1
        word, before = " ".join(before[:length]), before[length:]
        colours += [word] * (word in COLOURS and len(colours) < 2)
        nouns += [word] * (is_noun(word) or (word == "of" and bool(nouns)))
    checked = " ".join([*colours, *nouns, last]).split()
    unchecked = [word for word in plain.split() if word not in [*checked, *FILLERS]]
    return Phrase(" ".join([*nouns, last]), tuple(colours), tuple(unchecked))


def is_noun(word: str) -> bool:
    uses = getAllLemmas(word)
    return "NOUN" in uses and "ADJ" not in uses and word not in COLOURS | ENGLISH_STOP_WORDS


def colour_columns(phrases: Sequence[Phrase], config: Config) -> tuple[Tensor, Tensor]:
    """Each phrase's two columns of the palette, and the palette."""
    names = ["", *sorted({colour for phrase in phrases for colour in phrase.colours})]
    columns = [names.index(name) for p in phrases for name in (*p.colours, *p.colours, "", "")[:2]]
    return torch.tensor(columns, dtype=torch.long).view(-1, 2), palette_of(names[1:], config)
