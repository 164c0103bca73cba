"""The forms in which models and readers see a class's name, and a concept."""

import re
import unicodedata
from collections.abc import Iterable


def class_title(name: str) -> str:
    """`001.Black_footed_Albatross` -> `Black footed Albatross`."""
    return " ".join(unjoined(re.sub(r"^\d+\.(?!\d)|_", " ", name), "+").split())


def unjoined(name: str, mark: str) -> str:
    """Between two words `mark` is a space, unless the name ends in a sign, as `CD4+CD8-` does."""
    if name.rstrip().endswith(("+", "-")):
        return name
    return re.sub(rf"(?<=[^\s+-]){re.escape(mark)}(?=\w)", " ", name)


def concept_text(phrase: str) -> str:
    """`A black  bill.` -> `black bill`: the form in which models see a concept."""
    words = " ".join(unicodedata.normalize("NFC", phrase).lower().split())
    return re.sub(r"^(an?|the) ", "", words).rstrip(" .,;")


def distinct(phrases: Iterable[str]) -> list[str]:
    """Each concept once, in that form."""
    return list(dict.fromkeys(filter(None, map(concept_text, phrases))))
