"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.located.colours import NAMES
from ulcbm_lib.method.located.colours import SWATCHES
import re
import torch


SHADES = (
    "gray=grey silver=grey,white slate=grey cream=white,buff ivory=white tan=buff,brown "
    "beige=buff sandy=buff tawny=buff,brown,rufous rusty=rufous rust=rufous chestnut=rufous "
    "golden=yellow,buff,orange gold=yellow,buff crimson=red scarlet=red reddish=red,rufous "
    "violet=purple purplish=purple bluish=blue navy=blue turquoise=blue,green whitish=white,buff "
    "green=green,olive orange=orange,rufous"
)
MEANINGS = {name + ending: name for name in SWATCHES for ending in ("", "ish")}
MEANINGS |= {"grayish": "grey"} | dict(shade.split("=") for shade in SHADES.split())
QUALITIES = (
    "large big huge small tiny little long short stubby tall thick stout thin slender slim wide "
    "broad narrow flat curved hooked straight rounded round pointed pointy sharp plain solid "
    "striped streaked barred spotted speckled mottled glossy shiny iridescent bushy fluffy furry "
    "plump stocky sleek hairy webbed shaggy smooth dark pale light bright two three four six eight"
)
FILLERS = "a an the and or to very mostly slightly medium sized color colour colored coloured"
MARKINGS = "stripe spot patch bar streak band ring mark marking tip line dot eye"


class Phrase(NamedTuple):
    noun: str  # what the detector is asked for
    colours: list[str]  # the swatches' names for each colour that must be there
    qualities: list[str]

    @property
    def part(self) -> str:
        return " ".join(map(singular, self.noun.split()))

    @property
    def words(self) -> list[str]:
        return [*self.colours, *self.qualities]


def singular(word: str) -> str:
    odd = {"feet": "foot", "teeth": "tooth", "leaves": "leaf", "hooves": "hoof"}
    return odd.get(word, re.sub(r"(?<=[cs]h)es$|(?<=x)es$|(?<=..[^su])s$", "", word))


def read_phrase(text: str) -> Phrase:
    words = re.findall(r"[^\W_]+", re.split(r" (?:with|that|which|on|around) ", text.lower())[0])
    said = {*MEANINGS, *QUALITIES.split(), *FILLERS.split()}
    ends = [n for n, word in enumerate(words) if word == "and" and not said.issuperset(words[:n])]
    words = words[: min(ends, default=len(words))]
    colours = [MEANINGS[word] for word in words if word in MEANINGS]
    colours = [",".join(colours)] if colours and "and" not in words else colours[:2]
    rest = [word for word in words if word not in said]
    return Phrase(" ".join(rest) or "body", colours, [w for w in words if w in QUALITIES.split()])


def colour_masks(phrase: Phrase) -> Tensor:
    """[2, swatches]: the swatches of its first colour, and of its last."""
    ends = phrase.colours[:1] + phrase.colours[-1:] or ["", ""]
    return torch.tensor([[float(name in own.split(",")) for name in NAMES] for own in ends])


def share_needed(phrase: Phrase) -> float:
    if not phrase.colours:
        return 0
    dull = all(own.split(",")[0] in list(SWATCHES)[:5] for own in phrase.colours)
    small = set(phrase.part.split()) & set(MARKINGS.split())
    return (0.12 if dull else 0.05) * (0.3 if small else 1) / len(phrase.colours)
