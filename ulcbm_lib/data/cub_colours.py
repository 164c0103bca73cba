"""CUB's colour attributes as the plain phrases that the audit looks for."""

import re
from collections.abc import Sequence

from ulcbm_lib.errors import InputError


def phrases(names: Sequence[str]) -> dict[str, int]:
    """`breast color: yellow` -> `yellow breast`, with its place among `names`."""
    parsed = {place: re.fullmatch(r"(.+) color: (.+)", name) for place, name in enumerate(names)}
    found = {
        f"{match[2]} {match[1].replace('primary', 'plumage')}": place
        for place, match in parsed.items()
        if match
    }
    if len(found) < 2:
        raise InputError(
            "The audit needs two of CUB's colour attributes, such as has_wing_color::black. "
            "Add them to class_concepts.csv, or leave the audit out with --set appendix=none."
        )
    return found
