"""What else could be said in a phrase's place: `yellow breast` has the rival `white breast`.

Rivals come from the phrase's own words, so they depend on no class, pool or label.
"""

import re
from collections.abc import Sequence

# The words of a family exclude each other. A word after a slash is too near the first to rival it.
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
# A phrase with none of those words is set against things that have nothing to do with each other.
UNRELATED = "brick cloud cup key ladder leaf rope shoe spoon stone wheel"
FORMS = ("its {rest} is {word}", "a photo of a {word} object")
JOINERS = {"and", "or", "to"}

Contest = list[tuple[str, ...]]  # the phrase's own claim, then each rival; all in several wordings


def contests(phrase: str, forms: Sequence[str] = FORMS) -> list[Contest]:
    """One contest for each word that has a family. `black and white wings` has two, and in them
    black and white are not rivals.
    """
    words = re.findall(r"\w+", phrase.lower())
    found = []
    for family in FAMILIES:
        head = {word: group.split("/")[0] for group in family.split() for word in group.split("/")}
        own = [word for word in dict.fromkeys(words) if word in head]
        others = [word for word in dict.fromkeys(head.values()) if word not in map(head.get, own)]
        rest = " ".join(word for word in words if word not in {*own, *JOINERS}) or "look"
        found += [
            [
                tuple(form.format(rest=rest, word=word) for form in forms)
                for word in (claim, *others)
            ]
            for claim in own
            if others
        ]
    things = [thing for thing in UNRELATED.split() if not {thing, f"{thing}s"} & set(words)]
    return found or [[(text,) for text in (phrase, *things)]]
