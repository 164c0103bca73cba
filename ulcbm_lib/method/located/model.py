"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from collections.abc import Iterable
from dataclasses import dataclass
from torch import Tensor
from typing import NamedTuple
from ulcbm_lib.method.bottleneck import Linear
from ulcbm_lib.method.located.colours import NAMES
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.maps import View
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.method.located.maps import view_of
import math
import torch
import torch.nn.functional as F


def by_part(features: Tensor, part: Tensor, weight: Tensor) -> Tensor:
    """[images, concepts]: each concept's weights times its own part's features."""
    groups = part.argsort(stable=True).split(part.bincount().tolist())
    products = [features[:, number] @ weight[own].T for number, own in enumerate(groups)]
    return torch.cat(products, dim=1)[:, torch.cat(groups).argsort()]


def colour_shares(view: View, part: Tensor, masks: Tensor) -> Tensor:
    shares = view.features[..., -len(NAMES) :].float().square()
    return by_part(shares, part, masks[:, 0]).minimum(by_part(shares, part, masks[:, 1]))


def colour_term(shares: Tensor, needed: Tensor) -> Tensor:
    lacking = ((shares + 1e-4) / (needed / 4 + 1e-4)).log().clamp(max=0)
    return (0.3 * (shares + 0.01).log() + VETO * lacking) * (needed > 0)


VETO = 0.5


@dataclass(frozen=True)
class Reader:
    part: Tensor  # [concepts]
    layer: Linear
    masks: Tensor  # [concepts, 2, swatches]
    needed: Tensor  # [concepts]: 0 where no colour is checked
    trust: Tensor  # [concepts]: 1, or less for one that nothing has verified

    def __call__(self, view: View) -> tuple[Tensor, Tensor]:
        """Whether each concept's part is seen, and the logit that it is as the phrase says."""
        logits = by_part(view.features.float(), self.part, self.layer.weight) + self.layer.bias
        colour = colour_term(colour_shares(view, self.part, self.masks), self.needed)
        return view.seen[:, self.part] * self.trust, logits + colour


class Sighting(NamedTuple):
    probability: Tensor  # [images, concepts]
    uncertainty: Tensor
    evidence: Tensor
    boxes: Tensor  # [images, concepts, 4], or NaN where it is not seen

    def corrected(self, known: Tensor) -> "Sighting":
        """`known` holds 1 for present, 0 for absent, and -1 to leave a concept alone."""
        free, said = known < 0, known.float()
        probability, evidence = (
            self.probability.where(free, said),
            self.evidence.where(free, 2 * said - 1),
        )
        return Sighting(probability, self.uncertainty * free, evidence, self.boxes)


def evidence_of(seen: Tensor, logits: Tensor) -> Tensor:
    return seen * (logits / 6).clamp(-1, 1)


def uncertainty_of(seen: Tensor, logits: Tensor) -> Tensor:
    belief = (seen * logits.sigmoid() + (1 - seen) / 2).clamp(0, 1)
    return (torch.special.entr(belief) + torch.special.entr(1 - belief)) / math.log(2)


@dataclass(frozen=True)
class Located:
    maps: Maps
    reader: Reader
    head: Linear
    guard: Reader | None = None
    threshold: float = 0

    def read(self, batches: Iterable[Tensor]) -> Sighting:
        each = (self.read_batch(patches) for patches in batches)
        return Sighting(*map(torch.cat, zip(*each, strict=True)))

    def read_batch(self, patches: Tensor) -> Sighting:
        (view, heat), reader = view_of(self.maps, patches), self.reader
        seen, logits = reader(view)
        probability, boxes = seen * logits.sigmoid(), boxes_of(heat)[:, reader.part]
        if self.guard:  # whose threshold becomes one half
            allowed = probability_by(self.guard, view) / (2 * self.threshold + 1e-12)
            probability = probability.minimum(allowed if self.threshold else probability)
        whole = reader.part == heat.shape[1] - 1
        boxes[:, whole] = torch.tensor([0.0, 0, 1, 1])
        boxes[probability.where(whole, seen) < 0.5] = torch.nan
        return Sighting(probability, uncertainty_of(seen, logits), evidence_of(seen, logits), boxes)

    def probabilities(self, sighting: Sighting) -> Tensor:
        return self.head(sighting.evidence).softmax(dim=1)

    def class_uncertainty(self, sighting: Sighting) -> Tensor:
        return sighting.uncertainty @ F.normalize(self.head.weight.norm(dim=0), p=1, dim=0)

    def contributions(self, sighting: Sighting) -> Tensor:
        logits = self.head(sighting.evidence).double()
        best, predicted = logits.log_softmax(dim=1).max(dim=1)
        without = logits[:, None] - sighting.evidence[..., None] * self.head.weight.T
        return best[:, None] - without.log_softmax(dim=2)[torch.arange(len(best)), :, predicted]


def probability_by(reader: Reader, view: View) -> Tensor:
    seen, logits = reader(view)
    return seen * logits.sigmoid()
