"""Equations 1 to 3: discriminability, coverage and diversity of a set of concepts.

Shapes: N images, L classes, V concepts in all, P in the largest pool, d embedding dimensions.
Index tensors are padded with -1, and so are scores. Embeddings have unit length.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ulcbm_lib.errors import InputError

LOSSES = ("dis", "dis_printed", "cov", "div")


@dataclass(frozen=True)
class Pools:
    """Each class's candidate concepts S_l. A concept may belong to several classes."""

    texts: Tensor  # [V, d]
    members: Tensor  # [L, P], rows of `texts`

    @classmethod
    def of(cls, texts: Tensor, members: Sequence[Sequence[int]]) -> "Pools":
        rows = [torch.tensor(pool, dtype=torch.long) for pool in members]
        return cls(texts, torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1))

    @property
    def sizes(self) -> Tensor:
        return (self.members >= 0).sum(dim=1)

    @property
    def mask(self) -> Tensor:
        """[L, V]: whether a concept is in a class's pool."""
        return self.spread(self.members >= 0, torch.arange(len(self.members)))

    def spread(self, chosen: Tensor, classes: Tensor) -> Tensor:
        """Turn choices among each image's own pool, [N, P], into a label matrix [N, V]."""
        members = self.members[classes]
        image, slot = (chosen & (members >= 0)).nonzero(as_tuple=True)
        labels = torch.zeros(len(classes), len(self.texts), dtype=torch.bool)
        labels[image, members[image, slot]] = True
        return labels


@dataclass(frozen=True)
class LossCurves:
    """Each image's losses as its set grows by one concept at a time, best score first."""

    scores: Tensor  # [N, P], falling along each row
    losses: dict[str, Tensor]  # [N, P + 1] each; column k is the loss of the best k concepts

    def __getitem__(self, images: Tensor) -> "LossCurves":
        return LossCurves(self.scores[images], {k: loss[images] for k, loss in self.losses.items()})

    def set_sizes(self, threshold: float) -> Tensor:
        return (self.scores.double() >= max(threshold, 0)).sum(dim=1)

    def at(self, threshold: float) -> dict[str, Tensor]:
        """Each image's losses [N] when it keeps the concepts that score `threshold` or more."""
        sizes = self.set_sizes(threshold)[:, None]
        return {name: loss.gather(1, sizes)[:, 0] for name, loss in self.losses.items()}


def loss_curves(scores: Tensor, images: Tensor, classes: Tensor, pools: Pools) -> LossCurves:
    """The losses at every threshold. `scores` [N, P] follows the order of each image's pool."""
    members = pools.members[classes]
    ranked, order = scores.masked_fill(members < 0, -1).sort(dim=1, descending=True, stable=True)
    return LossCurves(
        ranked, _prefix_losses(members.gather(1, order), pools.texts, images, classes, pools)
    )


def curve_of(
    loss: Callable[[Tensor, Tensor, Tensor, list[Tensor]], Tensor | float],
    scores: Tensor,
    images: Tensor,
    classes: Tensor,
    pools: Pools,
) -> Tensor:
    """One entry [N, P + 1] of `LossCurves.losses`, for any loss, by calling it on every set.

    `loss(image, kept, pool, rivals)` gets embeddings: [d], [k, d] with k >= 1, [P, d], and one
    [P, d] for each other class. It is clipped to [0, 1], and the empty set's is 1. A loss that
    rises as the set grows voids Theorem 1, and is refused.
    """
    each = [pools.texts[row[row >= 0]].double() for row in pools.members]
    curve = torch.ones(len(scores), scores.shape[1] + 1, dtype=torch.double)
    for row, label in enumerate(classes.tolist()):
        pool, rivals, image = each[label], each[:label] + each[label + 1 :], images[row].double()
        ranked = pool[scores[row, : len(pool)].argsort(descending=True, stable=True)]
        for size in range(1, len(pool) + 1):
            curve[row, size:] = float(loss(image, ranked[:size], pool, rivals))
    if not (curve.clamp_(0, 1).diff(dim=1) <= 1e-6).all():
        raise InputError(
            "This loss rises as a set grows, or is not a number, so no threshold can control it. "
            "Change it so that one more concept never raises it."
        )
    return curve


def set_losses(
    sets: Tensor, texts: Tensor, images: Tensor, classes: Tensor, pools: Pools
) -> dict[str, Tensor]:
    """The losses [N] of any sets, given as rows of `texts` in `sets` [N, K].

    A set may reach outside its class's pool. The denominators still come from the pools.
    """
    return {
        k: loss[:, -1] for k, loss in _prefix_losses(sets, texts, images, classes, pools).items()
    }


def _phi(first: Tensor, second: Tensor) -> Tensor:
    """Unit vectors are stored in float32, and its rounding must not part a concept from itself."""
    distance = ((1 - first @ second.T) / 2).clamp(max=1)
    return distance * (distance > 1e-6)


def _prefix_losses(
    sets: Tensor, texts: Tensor, images: Tensor, classes: Tensor, pools: Pools
) -> dict[str, Tensor]:
    """The losses of the first 0, 1, ..., K concepts of each row of `sets`, clipped to [0, 1].

    `dis_printed` is Equation 1 as printed: it divides by the sum over all rival classes, and
    so cannot fall far below 1 - 1/(L - 1). `dis` divides by their mean. An empty set has the
    loss 1, and for `div` so has a set, or a pool, of one concept.
    """
    sizes, rivals = pools.sizes, len(pools.members) - 1
    uses = pools.members[pools.members >= 0].bincount(minlength=len(pools.texts))
    every_pool = uses.double() @ pools.texts.double()  # Sim is linear, so sums of texts serve
    losses = {name: torch.ones(len(sets), sets.shape[1] + 1, dtype=torch.double) for name in LOSSES}
    for label in classes.unique():
        rows = (classes == label).nonzero()[:, 0]
        pool = pools.texts[pools.members[label, : sizes[label]]].double()
        used, slot = sets[rows].unique(return_inverse=True)
        chosen, real = texts[used].double(), sets[rows] >= 0  # [U, d], [n, K]
        own = images[rows].double()

        similarity = (1 + own @ chosen.T).clamp(min=0).gather(1, slot) * real
        rival_mass = sizes.sum() - len(pool) + own @ (every_pool - pool.sum(dim=0))
        share = similarity.cumsum(dim=1) / rival_mass[:, None].clamp(min=1e-12)
        losses["dis_printed"][rows, 1:] = 1 - share
        losses["dis"][rows, 1:] = 1 - share * rivals

        if len(pool):
            distance = _phi(chosen, pool)[slot].masked_fill(~real[:, :, None], 1)  # [n, K, pool]
            losses["cov"][rows, 1:] = distance.cummin(dim=1).values.mean(dim=2)

        pool_spread = _phi(pool, pool).tril(-1).sum()
        if pool_spread > 0:
            pairs = _phi(chosen, chosen)[slot[:, :, None], slot[:, None, :]]  # [n, K, K]
            spread = (pairs * real[:, :, None] * real[:, None, :]).tril(-1).sum(dim=2).cumsum(dim=1)
            losses["div"][rows, 1:] = 1 - spread / pool_spread
    return {name: loss.clamp_(0, 1) for name, loss in losses.items()}
