"""Exported from notebooks/appendix/audit.ipynb. Edit the cells there."""

from collections.abc import Sequence
import re


FAMILIES = (
    "black white/cream grey/gray/silver brown/rufous/rusty/chestnut buff/tan/beige "
    "yellow/golden/gold orange red/crimson/scarlet pink purple/violet blue green/olive",
    "large/big/huge small/tiny/little",
    "long short/stubby",
    "thick/stout thin/slender/slim",
    "curved/hooked straight",
    "rounded/round pointed/pointy/sharp",
    "plain/solid striped/streaked/barred spotted/speckled",
)
UNRELATED = "brick cloud cup key ladder leaf rope shoe spoon stone wheel"
FORMS = ("its {rest} is {word}", "a photo of a {word} object")


def contests(phrase: str, forms: Sequence[str] = FORMS) -> list[list[tuple[str, ...]]]:
    words, found = re.findall(r"\w+", phrase.lower()), []
    for family in FAMILIES:
        head = {word: group.split("/")[0] for group in family.split() for word in group.split("/")}
        own = [word for word in dict.fromkeys(words) if word in head]
        others = [word for word in dict.fromkeys(head.values()) if word not in map(head.get, own)]
        rest = " ".join(word for word in words if word not in {*own, "and", "or", "to"}) or "look"
        for claim in own if others else []:
            claims = (claim, *others)
            found.append([tuple(f.format(rest=rest, word=w) for f in forms) for w in claims])
    things = [thing for thing in UNRELATED.split() if not {thing, f"{thing}s"} & set(words)]
    return found or [[(text,) for text in (phrase, *things)]]
