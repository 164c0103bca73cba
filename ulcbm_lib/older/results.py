"""Results of formats 1 to 4, which have no key.

Those of three notebooks may have cost hours or money, and are used while nobody has edited the
notebook. The others are made again from them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ulcbm_lib.store.files import digest

# What format 4 recorded as `code` for the released cells. Earlier formats recorded none.
RELEASED = {
    "01_concepts": "b85a191c0c5843bab3f5a958e41d1037",
    "02_grounding": "26ff185ca1b86cbbbb65fa606fcf98a8",
    "06_uncertainty": "4ac9c18f89a3eb7ce5e61105a0a10082",
}
# The `text_hash` of today's cells, for which those results stand.
UNEDITED = {
    "01_concepts": "887388ae569eafc60c460396a476894c",
    "02_grounding": "0d6349b1c336a67f15c3bdd4bfc81ea6",
    "06_uncertainty": "4c03a4b58e74c39f8899fd2f716002c6",
}


def text_hash(cells: Sequence[str]) -> str:
    """Of the code after the first cell. Unlike a key, it is the same in every version of Python."""
    return digest(cells[1:])


def has_todays_code(stage: str, record: Mapping[str, Any], cells: Sequence[str]) -> bool:
    if stage not in RELEASED or record.get("code", RELEASED[stage]) != RELEASED[stage]:
        return False
    return text_hash(cells) == UNEDITED[stage]


def has_inputs(
    record: Mapping[str, Any], data: str | None, earlier: Sequence[Mapping[str, Any]]
) -> bool:
    """These formats recorded only the images' part of the data's fingerprint, which comes first."""
    same_images = data is None or data.startswith(record["data"])
    same_results = list(record["upstream"].values()) == [one.get("digest") for one in earlier]
    return same_images and same_results
