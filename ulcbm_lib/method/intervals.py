"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import pandas as pd
import torch
import torch.nn.functional as F
from scipy import stats
from torch import Tensor

RESAMPLES = 500


def resamples(classes: Tensor, generator: torch.Generator) -> Tensor:
    counts = torch.zeros(RESAMPLES, len(classes))
    for label in classes.unique():
        images = (classes == label).nonzero()[:, 0]
        drawn = images[torch.randint(len(images), (RESAMPLES, len(images)), generator=generator)]
        counts.scatter_add_(1, drawn, torch.ones(drawn.shape))
    return torch.cat([torch.ones(1, len(classes)), counts])


def resampled(hits: Tensor, counts: Tensor, classes: Tensor | None = None) -> list[float]:
    """The share of hits in each resample, or that of the worst of the `classes`."""
    groups = F.one_hot(0 * hits.long() if classes is None else classes).float()
    groups = groups[:, groups.any(dim=0)]
    return ((counts * hits) @ groups / groups.sum(dim=0)).amin(dim=1).tolist()


def interval(results: Tensor) -> dict[str, float]:
    """`results` are [trials, 1 + resamples]."""
    observed = results[:, 0]
    trials = len(results)
    of_trials = stats.t.ppf(0.975, trials - 1) * stats.sem(observed) if trials > 1 else math.nan
    of_images = stats.norm.ppf(0.975) * float(results[:, 1:].mean(dim=0).std())
    mean = float(observed.mean())
    reach = math.hypot(of_trials, of_images)
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def by_measure(scored: pd.DataFrame) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """Each measure at each NEC, with every method's results [trials, 1 + resamples]."""
    for (measure, size), rows in scored.groupby(["measure", "nec"], sort=False, dropna=False):
        each = rows.groupby("method", sort=False)["resampled"]
        yield {"measure": measure, "nec": size}, {str(k): torch.tensor(list(v)) for k, v in each}


def intervals(scored: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for about, results in by_measure(scored):
        rows += [{"method": name, **about, **interval(results[name])} for name in results]
    return pd.DataFrame(rows)


def leads(scored: pd.DataFrame, leaders: Sequence[str]) -> pd.DataFrame:
    rows = []
    for about, results in by_measure(scored):
        for leader, rival in permutations(results, 2):
            if leader in leaders:
                found = interval(results[leader] - results[rival])
                rows.append({"method": leader, **about, "rival": rival, **found})
    return pd.DataFrame(rows).rename(columns={"mean": "lead"})
