"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

from scipy import stats
from torch import Tensor
import math
import torch
import torch.nn.functional as F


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


def lead_interval(leads: Tensor) -> dict[str, float]:
    """`leads` are [trials, 1 + resamples]."""
    observed, trials = leads[:, 0], len(leads)
    of_trials = stats.t.ppf(0.975, trials - 1) * stats.sem(observed) if trials > 1 else math.nan
    of_images = stats.norm.ppf(0.975) * float(leads[:, 1:].mean(dim=0).std())
    mean, reach = float(observed.mean()), math.hypot(of_trials, of_images)
    return {"lead": mean, "low": mean - reach, "high": mean + reach}
