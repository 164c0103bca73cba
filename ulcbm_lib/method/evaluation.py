"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.intervals import resampled, resamples
from ulcbm_lib.method.losses import Pools, rivals_of
from ulcbm_lib.method.metrics import SETS, compliance
from ulcbm_lib.method.sparsity import SparsePath, nec
from ulcbm_lib.method.splits import stream


class Evaluation:
    def __init__(self, test: Examples, pools: Pools, alpha: Mapping[str, float], seed: int) -> None:
        self.test = test
        self.pools = pools
        self.levels = {loss.removesuffix("_per_box"): level for loss, level in alpha.items()}
        self.rivals = rivals_of(test.embeddings, test.classes, pools)
        self.counts = resamples(test.classes, stream(seed, 0, "resamples"))

    def row(
        self, measure: str, hits: Tensor, size: int | None = None, classes: Tensor | None = None
    ) -> dict[str, Any]:
        return {"measure": measure, "nec": size, "resampled": resampled(hits, self.counts, classes)}

    def compliance(self, sets: Tensor, texts: Tensor, hits: Tensor) -> dict[str, Tensor]:
        return compliance(sets, texts, hits, self.test, self.pools, self.levels, self.rivals)


Rows = list[dict[str, Any]]
MEASURE_OF = {"top-concepts": "cca", "positive-terms": "cca_of_terms"}


def at_each_nec(
    path: SparsePath, logits: Tensor, texts: Tensor | None, on: Evaluation, sizes: Iterable[int]
) -> tuple[Rows, Rows]:
    """The rows of the table of compliance, and those for the intervals."""
    rows = []
    scored = []
    for size in sizes:
        cut = path.at(size)
        hits = cut.h(cut.scaler(logits)).argmax(dim=1) == on.test.classes
        scored.append(on.row("accuracy", hits, size))
        if texts is None:
            continue
        for kind, choose in SETS.items():
            found = on.compliance(choose(cut, logits, size), texts, hits)
            means = {name: float(values.double().mean()) for name, values in found.items()}
            rows.append({"nec": size, "set": kind, **means, "reached_nec": nec(cut.h.weight)})
            scored.append(on.row(MEASURE_OF.get(kind, kind), found["cca"], size))
    return rows, scored
