"""Exported from notebooks/01_concepts.ipynb. Edit the cells there."""

from torch import Tensor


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
