"""The models that no run makes today, as they predicted. None of this comes from a cell."""

import math
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.stored import dino_of, encoder_of
from ulcbm_lib.store.model import Box, Explanation, StoredModel
from ulcbm_lib.tensors import waves

SWATCHES = (
    "0a0a0a 232323 1a1c28 2a221c 5a5a5a 808080 a0a0a0 606a78 8a929e ffffff dcdcdc c4c8d0 e6e2d6 "
    "4a3524 6b4a2e 8a6844 5e5040 7a6a58 c8ac80 dcc8a0 b09c7c 8c3c1c a85a28 f0dc28 c8b428 e0d070 "
    "f08c1e d06e1e dc1e1e 961c1c d24a3c f0a0b4 d88c8c dc5a96 78329b 46285f a078c8 1e46dc 3c82c8 "
    "82b4e6 1e3264 28aabe 1ea032 28552d 78b450 6e6e32 96964b"
)
CENTRES = (torch.cartesian_prod(torch.arange(20), torch.arange(20)).flip(1) + 0.5) / 20


class _Older:
    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        self.about = about
        self.tensors = tensors

    def linear(self, name: str, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"])

    def in_set(self, classes: Tensor) -> Tensor:
        in_set: Tensor = classes.double() >= self.about["set_threshold"]
        return in_set.index_fill(0, classes.argmax(), True)


class OlderLocated(_Older):
    """Format 3's `located`. It has no found concepts."""

    encoder = cached_property(lambda self: dino_of(self.about))

    def encode(self, images: list[Image.Image]) -> list[Any]:
        patches = self.encoder.patches(images).float()
        cells = patches[:, 1:, :-48]
        summary = patches[:, 0, :-48]
        logits = self.linear("maps.out", F.gelu(self.linear("maps.hidden", cells)))
        logits = F.pad(logits.transpose(1, 2), (0, 0, 0, 1))  # the last part is the whole image
        shown = F.pad((1.5 * logits[:, :-1].logsumexp(dim=2) + 1.2).sigmoid(), (0, 1), value=1)
        pooled = logits.softmax(dim=2) @ cells
        pooled[:, -1] = (pooled[:, -1] + summary) / 2
        colours = (2 * logits).softmax(dim=2) @ _swatch_shares(patches[:, 1:, -48:])
        seen, read = self._read("reader", shown, pooled, colours)
        probability = seen * read.sigmoid()
        belief = (probability + (1 - seen) / 2).clamp(0, 1)
        entropy = (torch.special.entr(belief) + torch.special.entr(1 - belief)) / math.log(2)
        if self.about["threshold"]:
            allowed, guarded = self._read("guard", shown, pooled, colours)
            allowed = allowed * guarded.sigmoid() / (2 * self.about["threshold"] + 1e-12)
            probability = probability.minimum(allowed)
        part = self.tensors["reader.part"]
        boxes = _boxes(logits.softmax(dim=2))[:, part]
        whole = part == logits.shape[1] - 1
        boxes[:, whole] = torch.tensor([0.0, 0, 1, 1])
        boxes[probability.where(whole, seen) < 0.5] = torch.nan
        rows = torch.stack([probability, entropy, seen * (read / 6).clamp(-1, 1)], dim=2)
        cosines = F.normalize(summary, dim=1) @ self.tensors["familiar.references"].T
        unfamiliar = 1 - cosines.topk(3).values.mean(dim=1) > self.about["limit"]
        return list(zip(rows, boxes, unfamiliar.tolist(), strict=True))

    def _read(self, name: str, shown: Tensor, pooled: Tensor, colours: Tensor) -> list[Tensor]:
        keys = "part", "masks", "needed", "trust", "layer.weight", "layer.bias"
        part, masks, needed, trust, weight, bias = (self.tensors[f"{name}.{key}"] for key in keys)
        logits = (torch.cat([pooled, colours.sqrt()], dim=2)[:, part] * weight).sum(dim=2) + bias
        shares = (colours[:, part, None] * masks).sum(dim=3).amin(dim=2)
        lacking = ((shares + 1e-4) / (needed / 4 + 1e-4)).log().clamp(max=0)
        colour = (0.3 * (shares + 0.01).log() + 0.5 * lacking) * (needed > 0)
        return [shown[:, part] * trust, logits + colour]

    def explain(self, encoded: Any, known: Tensor) -> Explanation:
        said = torch.stack([known, 0 * known, 2 * known - 1], dim=1)
        probability, entropy, evidence = encoded[0].where(known[:, None] < 0, said).T
        weight = self.tensors["head.weight"]
        logits = self.linear("head", evidence).double()
        without = (logits - evidence[:, None] * weight.T).log_softmax(dim=1)[:, logits.argmax()]
        concepts = torch.stack([probability, entropy, logits.log_softmax(0).max() - without], 1)
        uncertainty = float(entropy @ F.normalize(weight.norm(dim=0), p=1, dim=0))
        classes = logits.softmax(dim=0)
        return Explanation(classes, self.in_set(classes), uncertainty, concepts, encoded[2])

    def boxes(self, encoded: Any) -> list[list[Box]]:
        return [[] if math.isnan(box[0]) else [box] for box in encoded[1].tolist()]


def _swatch_shares(cells: Tensor) -> Tensor:
    def oklab(rgb: Tensor) -> Tensor:
        cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
        axes = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
        light = (((rgb + 0.055) / 1.055) ** 2.4).where(rgb > 0.04045, rgb / 12.92)
        lab: Tensor = (light @ torch.tensor(cones).T) ** (1 / 3) @ torch.tensor(axes).T
        return lab * torch.tensor([1, 3, 3]) / 0.06

    swatches = oklab(torch.tensor(list(bytes.fromhex(SWATCHES))).view(-1, 3) / 255)
    nearness = oklab(cells.unflatten(2, (-1, 3))) @ swatches.T - swatches.square().sum(dim=1) / 2
    return nearness.softmax(dim=3).mean(dim=2)


def _boxes(heat: Tensor) -> Tensor:
    smooth = F.avg_pool2d(heat.unflatten(2, (20, 20)), 3, stride=1, padding=1)
    peak = smooth.amax(dim=(2, 3), keepdim=True)
    region = (smooth == peak).float()
    for _ in range(10):
        region = F.max_pool2d(region, 3, stride=1, padding=1) * (smooth > 0.15 * peak)
    weights = F.normalize(heat * region.flatten(2), p=1, dim=2)
    centre = weights @ CENTRES
    half = 2 * (weights @ CENTRES**2 - centre**2).clamp(min=(0.35 / 20) ** 2).sqrt()
    return torch.cat([centre - half, centre + half], dim=2).clamp(0, 1)


class OlderProb(_Older):
    """`prob-ulcbm`, of formats 1 to 4. It has no boxes, and no test of familiarity."""

    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        super().__init__(about, tensors)
        if "self_check" in tensors and not self._answers_as_stored():
            raise InputError(
                "This model was trained by edited cells, which this release cannot run. Use the "
                "release that trained it, or repeat the run."
            )

    def _answers_as_stored(self) -> bool:
        """Format 4's check starts with these answers on two generated embeddings."""
        centre = self.tensors["embed.centre"]
        unknown = torch.full((len(self.about["concepts"]),), -1)
        embeddings = centre + self.tensors["embed.spread"] * waves(2, len(centre))
        try:
            said = [self.explain(embedding, unknown) for embedding in embeddings]
        except (KeyError, RuntimeError):  # it has other layers
            return False
        probabilities, uncertainties, _ = torch.cat([one.concepts for one in said]).T
        now = torch.cat([probabilities, uncertainties, *(one.classes for one in said)]).float()
        return now.allclose(self.tensors["self_check"][: len(now)], rtol=1e-3, atol=1e-3)

    encoder = cached_property(lambda self: encoder_of(self.about))

    def encode(self, images: list[Image.Image]) -> list[Any]:
        return list(self.encoder.images(images))

    def explain(self, encoded: Any, known: Tensor) -> Explanation:
        stored = self.tensors
        free = known < 0

        def each(name: str, inputs: Tensor) -> Tensor:
            weight = stored[f"embed.{name}.weight"]
            bias = stored[f"embed.{name}.bias"]
            return (weight @ inputs[..., None] + bias)[..., 0]

        def log_classes(h: Tensor) -> Tensor:  # [..., samples, Dy] -> [..., classes]
            distance = torch.cdist(h, stored["classifier.anchors"]) / h.shape[-1] ** 0.5
            logits = (-stored["classifier.d"] * distance).log_softmax(dim=-1)
            return torch.logsumexp(logits, dim=-2) - math.log(h.shape[-2])

        scaled = (encoded - stored["embed.centre"]) / stored["embed.spread"] / len(encoded) ** 0.5
        evidence = self.linear("embed.evidence", scaled).view(-1, 2)
        log_variance = each("log_variance", torch.cat([evidence, evidence.abs()], 1)).clamp(max=10)
        z = F.normalize(each("mean", evidence), dim=1) + (log_variance / 2).exp() * stored["noise"]
        absent, present = anchors = F.normalize(stored["raw_anchors"], dim=-1)
        nearer = stored["a"] * ((z - absent).norm(dim=-1) - (z - present).norm(dim=-1))
        z = z.where(free[:, None], present.where(known[:, None] == 1, absent))
        h = self.linear("classifier.project", z.flatten(1))
        weight = stored["classifier.project.weight"]
        moves = torch.einsum("ycd,scd->csy", weight.unflatten(1, z.shape[1:]), anchors.mean(0) - z)
        falls = log_classes(h).max() - log_classes(h + moves)[:, log_classes(h).argmax()]
        spread = log_variance.double().mean(dim=1).exp() * free
        concepts = torch.stack([nearer.sigmoid().mean(dim=0).where(free, known), spread, falls], 1)
        variances = (log_variance.double().exp() * free[:, None]).flatten()
        covariance = (weight.double() * variances) @ weight.double().T + 1e-9 * torch.eye(
            len(weight)
        )
        volume = max(0, math.exp(covariance.slogdet()[1] / len(weight)) - 1e-9)
        classes = log_classes(h).exp()
        return Explanation(classes, self.in_set(classes), volume, concepts, None)

    def boxes(self, encoded: Any) -> list[list[Box]]:
        return [[] for _ in self.about["concepts"]]


def older_model(about: dict[str, Any], tensors: dict[str, Tensor]) -> StoredModel | None:
    """The model in a file, if it is one of these two."""
    method = about.get("method", "prob-ulcbm")
    if method == "prob-ulcbm":
        return OlderProb(about, tensors)
    if method == "located" and "self_check" not in tensors:
        return OlderLocated(about, tensors)
    return None
