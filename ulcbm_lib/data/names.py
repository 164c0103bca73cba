"""When two spellings are the same class, or the same concept."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TypeVar

from ulcbm_lib.errors import InputError

T = TypeVar("T")


def class_title(name: str) -> str:
    """`001.Black_footed_Albatross` -> `Black footed Albatross`."""
    return " ".join(re.sub(r"^\d+\.|[_+]", " ", name).split())


def class_key(name: str) -> str:
    """What is left of a class name without its number, case and punctuation."""
    return re.sub(r"\W+", " ", unicodedata.normalize("NFKC", class_title(name)).casefold()).strip()


def concept_text(phrase: str) -> str:
    """`A black  bill.` -> `black bill`: the form in which models see a concept."""
    words = " ".join(unicodedata.normalize("NFC", phrase).lower().split())
    return re.sub(r"^(an?|the) ", "", words).rstrip(" .,;")


def by_class(entries: Mapping[str, T], class_names: Sequence[str], source: str) -> dict[str, T]:
    """Look up each class in `entries`, however either side spells it."""
    spelt = {class_key(name): name for name in entries}
    for name in class_names:
        if class_key(name) not in spelt:
            nearest = difflib.get_close_matches(class_key(name), spelt, n=1, cutoff=0)
            hint = f" (the nearest is '{spelt[nearest[0]]}')" if nearest else ""
            raise InputError(f"{source} has no class '{name}'{hint}. Add it, or mend the name.")
    return {name: entries[spelt[class_key(name)]] for name in class_names}
