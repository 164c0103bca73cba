"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from lemminflect import getAllLemmas

from ulcbm_lib.method.located.colours import SHADE_WORDS, SURVEY, colour_of


class Phrase(NamedTuple):
    noun: str = ""  # empty if nothing can be checked
    colours: tuple[str, ...] = ()  # by the survey's names
    colour_words: str = ""  # as they were written
    unchecked: tuple[str, ...] = ()  # words
    problem: str = ""

    @property
    def part(self) -> str:
        """What the detector is asked for: the noun, in the singular."""
        lemmas = (getAllLemmas(word).get("NOUN", [word]) for word in self.noun.split())
        return " ".join(min(forms, key=len) for forms in lemmas)

    @property
    def whole(self) -> bool:
        return bool(self.noun) and not self.unchecked

    @property
    def checked(self) -> str:
        """What the model may assert of it. A bare noun that is left of more would say nothing."""
        if not (self.colours or self.whole):
            return ""
        return f"{self.colour_words} {self.noun}".strip()


NEGATION = r"\b(no|not|non|never|without|lack\w*|missing|absen\w+|free|zero|\w{3,}less|\w+n t)\b"
LINKS = (
    "about|above|across|along|and|around|at|behind|below|beneath|beside|between|by|down|for|from|"
    "in|inside|into|like|near|of|on|onto|or|over|through|to|under|underneath|up"
)
AMOUNTS = "one|two|three|four|five|six|seven|eight|many|several|few|some"
FILLERS = ["a", "an", "the", "its", "colored", "coloured"]
SIDES = ["upper", "under", "lower", "inner", "outer", "front", "rear", "hind", "side"]
VAGUE = r"colou?r\w*|size|shape|pattern|texture|appearance|look|length"


def is_participle(word: str) -> bool:
    return word.endswith(("ed", "ing")) and word not in getAllLemmas(word).get("VERB", [word])


def is_noun(word: str) -> bool:
    """One that can also be an adjective, as "long" can, does not count."""
    if colour_of(word) or is_participle(word) or re.fullmatch(f"{LINKS}|{AMOUNTS}", word):
        return False
    uses = getAllLemmas(word)
    return "NOUN" in uses and "ADJ" not in uses


def colours_in(words: Sequence[str]) -> list[str]:
    """Of "black and dark brown". Two words are one colour if the survey has a shade for them."""
    colours = []
    for group in " ".join(words).split(" and "):
        names = [colour_of(word) or word for word in group.split()]
        if " ".join(names) in SURVEY:
            colours.append(" ".join(names))
        else:
            colours += [name for name in names if name not in SHADE_WORDS]
    return colours


def read_words(words: list[str]) -> Phrase:
    """Of the form: other words, colours, other words, and the noun."""
    start = len(words) - 1
    while start and (is_noun(words[start - 1]) or words[start - 1] in SIDES):
        start -= 1
    if start > 1 and words[start - 1] == "of" and is_noun(words[start - 2]):  # row of windows
        start -= 2
    noun = " ".join(words[start:])
    before = words[:start]
    places = [place for place, word in enumerate(before) if colour_of(word)]
    first, end = (places[0], places[-1] + 1) if places else (start, start)
    if places and first and before[first - 1] in SHADE_WORDS:
        first -= 1
    coloured = before[first:end]
    unchecked = before[:first] + before[end:]
    two_things = any(re.fullmatch(LINKS, word) for word in unchecked)
    only_colours = all(colour_of(word) or word in ["and", *SHADE_WORDS] for word in coloured)
    colours_a_marking = any(word.endswith("ed") for word in before[end:])  # white tipped tail
    colours = colours_in(coloured) if only_colours else []
    if two_things or not only_colours or colours_a_marking or len(colours) > 2:
        return Phrase(problem="reword")
    return Phrase(noun, tuple(colours), " ".join(coloured), tuple(unchecked))


@cache
def read_phrase(text: str) -> Phrase:
    plain = " ".join(re.findall(r"[^\W_]+", text.lower()))
    if re.search(NEGATION, plain):
        return Phrase(problem="negation")
    if not plain or not plain.isascii() or ":" in text:
        return Phrase(problem="not read")
    plain = re.sub(r"(.+?) (?:that |which )?(?:is|are) (.+)", r"\2 \1", plain)
    plain, _, addition = plain.partition(" with ")
    words = [word for word in plain.split() if word not in FILLERS]
    if not words or colour_of(words[-1]) or re.fullmatch(VAGUE, words[-1]):
        return Phrase(problem="says nothing")
    if words[-1].endswith("ed") and "NOUN" not in getAllLemmas(words[-1]):  # as in red-eyed
        return Phrase(problem="reword")
    phrase = read_words(words)
    if addition and phrase.noun:
        return phrase._replace(unchecked=(*phrase.unchecked, "with", *addition.split()))
    return phrase
