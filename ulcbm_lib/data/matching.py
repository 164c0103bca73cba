"""When two spellings are the same class."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from ulcbm_lib.data.names import class_title, unjoined
from ulcbm_lib.errors import InputError

T = TypeVar("T")


def class_key(name: str) -> str:
    """What is left of a class name without its number, case and punctuation.

    Signs and symbols stay, so `A+` is not `A-`, and `C#` is not `C`.
    """
    text = unicodedata.normalize("NFKC", class_title(name)).casefold()
    text = unjoined(re.sub("[‐-―−]", "-", text).replace(" - ", " "), "-")
    kept = (c if c in "-#%*" or unicodedata.category(c)[0] in "LMNS" else " " for c in text)
    return " ".join("".join(kept).split())


def matcher(names: Iterable[str]) -> Callable[[str], str | None]:
    """Finds the name that is spelt the same or, failing that, the only one with the same key."""
    keys = {name: class_key(name) for name in names}

    @functools.cache
    def find(spelling: str) -> str | None:
        if (exact := unicodedata.normalize("NFC", spelling)) in keys:
            return exact
        wanted = class_key(spelling)
        alike = [name for name, key in keys.items() if wanted and key == wanted]
        return alike[0] if len(alike) == 1 else None

    return find


def nearest(name: str, names: Iterable[str]) -> str:
    return difflib.get_close_matches(name, names, n=1, cutoff=0)[0]


def by_class(entries: Mapping[str, T], class_names: Sequence[str], source: str) -> dict[str, T]:
    """Look up each class in `entries`, however either side spells it."""
    spelt = {class_key(name): name for name in entries}
    for name in class_names:
        if class_key(name) not in spelt:
            hint = f" (the nearest is '{spelt[nearest(class_key(name), spelt)]}')" if spelt else ""
            raise InputError(f"{source} has no class '{name}'{hint}. Add it, or mend the name.")
    return {name: entries[spelt[class_key(name)]] for name in class_names}
