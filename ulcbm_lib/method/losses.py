"""Exported from notebooks/03_calibration.ipynb. Edit the cells there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ulcbm_lib.errors import InputError
from ulcbm_lib.tensors import as_tensor


@dataclass(frozen=True)
class Pools:
    """Each class's candidate concepts. `Pools.of(texts, members)` makes it from arrays or lists."""

    texts: Tensor  # [concepts, d]
    members: Tensor  # [classes, largest pool]

    @classmethod
    def of(cls, texts: ArrayLike, members: Sequence[Sequence[int]]) -> "Pools":
        rows = [as_tensor(pool, torch.long) for pool in members]
        return cls(as_tensor(texts, torch.float32), pad_sequence(rows, True, padding_value=-1))

    @property
    def mask(self) -> Tensor:
        """[classes, concepts]: whether a concept is in a class's pool."""
        return self.spread(self.members >= 0, torch.arange(len(self.members)))

    def spread(self, chosen: Tensor, classes: Tensor) -> Tensor:
        members = self.members[classes]
        image, slot = (chosen & (members >= 0)).nonzero(as_tuple=True)
        labels = torch.zeros(len(classes), len(self.texts), dtype=torch.bool)
        labels[image, members[image, slot]] = True
        return labels


def sim(image: Tensor, concepts: Tensor) -> Tensor:
    return 1 + concepts @ image


def phi(first: Tensor, second: Tensor) -> Tensor:
    distance = (1 - first @ second.T) / 2
    return distance * (distance > 1e-6)


def discriminability(image: Tensor, kept: Tensor, pool: Tensor, rivals: Tensor) -> Tensor:
    return 1 - sim(image, kept).sum() / rivals.mean()


def as_printed(image: Tensor, kept: Tensor, pool: Tensor, rivals: Tensor) -> Tensor:
    return 1 - sim(image, kept).sum() / rivals.sum()


def coverage(image: Tensor, kept: Tensor, pool: Tensor, rivals: Tensor) -> Tensor:
    return phi(pool, kept).amin(dim=1).mean()


def diversity(image: Tensor, kept: Tensor, pool: Tensor, rivals: Tensor) -> Tensor:
    return 1 - phi(kept, kept).sum() / phi(pool, pool).sum().clamp(min=1e-12)


Losses = Mapping[str, Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]]
LOSSES = {"dis": discriminability, "dis_printed": as_printed, "cov": coverage, "div": diversity}


def rivals_of(images: Tensor, classes: Tensor, pools: Pools) -> Tensor:
    texts = pools.texts.double()
    mask = pools.mask.double()
    sums = torch.cat([(mask @ sim(batch.T, texts)).T for batch in images.double().split(1024)])
    return sums[torch.arange(len(mask)) != classes[:, None]].view(len(images), -1)


def set_losses(
    sets: Tensor,
    texts: Tensor,
    images: Tensor,
    classes: Tensor,
    pools: Pools,
    losses: Losses = LOSSES,
    rivals: Tensor | None = None,
) -> dict[str, Tensor]:
    """Each image's losses. Its row of `sets` names rows of `texts`, and is padded with -1."""
    rivals = rivals_of(images, classes, pools) if rivals is None else rivals
    sizes = (sets >= 0).sum(dim=1)
    texts = texts.to(images)  # the images set the precision
    found = {name: torch.ones(len(sets), dtype=torch.double) for name in losses}
    for label in classes.unique():
        pool = pools.texts[pools.members[label][pools.members[label] >= 0]].to(images)
        for size in sizes[(classes == label) & (sizes > 0)].unique():
            for rows in ((classes == label) & (sizes == size)).nonzero()[:, 0].split(256):
                batch = images[rows], F.embedding(sets[rows, :size], texts), pool, rivals[rows]
                values = torch.vmap(lambda *a: [f(*a) for f in losses.values()], (0, 0, None, 0))
                for name, loss in zip(losses, values(*batch), strict=True):
                    found[name][rows] = loss.double().clamp(0, 1)
    return found


class LossCurves:
    """`scores` [images, P] fall along each row. Column k of a loss is that of the best k."""

    def __init__(self, scores: ArrayLike, losses: Mapping[str, ArrayLike]) -> None:
        self.scores = as_tensor(scores, torch.double)
        self.losses = {name: as_tensor(loss, torch.double) for name, loss in losses.items()}
        real = (self.scores >= 0) | (self.scores == -1)
        if not (real.all() and (self.scores.diff(dim=1) <= 0).all()):
            raise InputError("Scores must fall along each row, and be 0 or more. Pad with -1.")
        for name, loss in self.losses.items():
            if loss.shape != (len(self.scores), self.scores.shape[1] + 1):
                raise InputError(f"{name} needs a row an image, and one column more than scores.")
            if not ((loss.diff(dim=1) <= 1e-6).all() and loss.equal(loss.clamp(0, 1))):
                raise InputError(f"{name} rises as a set grows, or leaves [0, 1]. Change it.")

    def __getitem__(self, images: Tensor) -> "LossCurves":
        return LossCurves(self.scores[images], {k: loss[images] for k, loss in self.losses.items()})

    def set_sizes(self, threshold: float) -> Tensor:
        return (self.scores >= max(threshold, 0)).sum(dim=1)

    def at(self, threshold: float) -> dict[str, Tensor]:
        """Each image's losses when it keeps the concepts that score `threshold` or more."""
        sizes = self.set_sizes(threshold)[:, None]
        return {name: loss.gather(1, sizes)[:, 0] for name, loss in self.losses.items()}


def loss_curves(
    scores: ArrayLike, images: ArrayLike, classes: ArrayLike, pools: Pools, losses: Losses = LOSSES
) -> LossCurves:
    """`scores` [images, largest pool] follow the order of each image's own pool."""
    x = as_tensor(images, torch.double)
    y = as_tensor(classes, torch.long)
    padded = as_tensor(scores, torch.double).masked_fill(pools.members[y] < 0, -1)
    ranked, order = padded.sort(dim=1, descending=True, stable=True)
    sets = pools.members[y].gather(1, order)
    rivals = rivals_of(x, y, pools)
    steps = [set_losses(sets[:, :0], pools.texts, x, y, pools, losses, rivals)]
    for k in range(sets.shape[1]):
        grown = sets[:, k] >= 0  # the others have their whole pool already
        longer = sets[:, : k + 1].where(grown[:, None], -1)
        found = set_losses(longer, pools.texts, x, y, pools, losses, rivals)
        steps.append({name: found[name].where(grown, steps[-1][name]) for name in losses})
    return LossCurves(ranked, {name: torch.stack([s[name] for s in steps], 1) for name in losses})


def per_box_curves(scores: Tensor, images: Tensor, classes: Tensor, pools: Pools) -> LossCurves:
    """`scores` are [images, largest pool, proposals]."""
    enough = min(scores[0].numel(), 2 * int((pools.members >= 0).sum()))
    ranked, order = scores.flatten(1).topk(enough)
    concepts = pools.members[classes].gather(1, order // scores.shape[2]).clamp(min=0)
    sims = sim(images.T, pools.texts).T.gather(1, concepts) * (ranked >= 0)
    sums = F.pad(sims.double().cumsum(dim=1), (1, 0))
    loss = (1 - sums / rivals_of(images, classes, pools).sum(dim=1, keepdim=True)).clamp(0, 1)
    moving = int(loss.diff(dim=1).any(dim=0).sum())  # after these, no image's loss changes
    return LossCurves(ranked[:, :moving], {"dis_per_box": loss[:, : moving + 1]})
