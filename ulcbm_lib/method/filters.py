"""Label-free CBM's three filters on candidate concepts."""

from torch import Tensor


def nearest_class(concepts: Tensor, class_names: Tensor, limit: float) -> list[int | None]:
    """For each concept [V, d], the class name [L, d] that it repeats at cosine `limit` or more."""
    similarity, nearest = (concepts @ class_names.T).max(dim=1)
    return [
        int(index) if value >= limit else None
        for value, index in zip(similarity, nearest, strict=True)
    ]


def earlier_twin(concepts: Tensor, limit: float) -> list[int | None]:
    """For each concept [P, d], the earlier kept one that it repeats at cosine `limit` or more.

    A concept is never dropped in favour of one that was itself dropped.
    """
    similarity = concepts @ concepts.T
    kept: list[int] = []
    twins: list[int | None] = []
    for index in range(len(concepts)):
        nearest = kept[int(similarity[index, kept].argmax())] if kept else None
        if nearest is not None and similarity[index, nearest] >= limit:
            twins.append(nearest)
        else:
            twins.append(None)
            kept.append(index)
    return twins
