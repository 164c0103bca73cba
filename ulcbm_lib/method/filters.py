"""Exported from notebooks/01_concepts.ipynb. Edit the cells there."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ulcbm_lib.errors import InputError


def nearest_class(concepts: Tensor, class_names: Tensor, limit: float) -> list[int | None]:
    """For each concept's embedding, the class whose name it repeats, if there is one."""
    cosines, nearest = (concepts @ class_names.T).max(dim=1)
    return [int(k) if cosine >= limit else None for cosine, k in zip(cosines, nearest, strict=True)]


def earlier_twin(concepts: Tensor, limit: float) -> list[int | None]:
    """For each concept's embedding, the earlier concept that it repeats, if there is one."""
    twins: list[int | None] = []
    for concept in concepts:
        kept = [index for index, twin in enumerate(twins) if twin is None]
        cosines = concepts[kept] @ concept
        twins.append(kept[int(cosines.argmax())] if (cosines >= limit).any() else None)
    return twins


def filtered(
    phrases: list[str], embed: Any, class_texts: Tensor, class_names: Sequence[str], limits: Any
) -> dict[str, tuple[str, str]]:
    """Each phrase's outcome, and what it repeats."""
    outcomes = dict.fromkeys(phrases, ("too long", ""))
    d = class_texts.shape[1]
    short = [phrase for phrase in phrases if len(phrase) <= limits.max_characters]
    nearest = nearest_class(embed(short).view(-1, d), class_texts, limits.class_similarity)
    for phrase, k in zip(short, nearest, strict=True):
        outcomes[phrase] = ("kept", "") if k is None else ("repeats a class name", class_names[k])
    left = [phrase for phrase in short if outcomes[phrase][0] == "kept"]
    twins = earlier_twin(embed(left).view(-1, d), limits.concept_similarity)
    for phrase, twin in zip(left, twins, strict=True):
        outcomes[phrase] = ("kept", "") if twin is None else ("repeats a concept", left[twin])
    return outcomes


def require_two(name: str, pool: Sequence[str]) -> None:
    if len(pool) < 2:
        raise InputError(
            f"The filters leave '{name}' {len(pool)} of the two concepts that it needs. "
            "Raise the settings in filters, or concepts.repeats."
        )
