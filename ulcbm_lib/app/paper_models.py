"""ULCBM and ProbCBM, as their notebooks store them. They have no boxes or test of familiarity."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from ulcbm_lib.method.class_sets import class_sets
from ulcbm_lib.method.correction import Correctable
from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk
from ulcbm_lib.method.probcbm.contributions import contributions
from ulcbm_lib.method.probcbm.model import ProbCBM
from ulcbm_lib.pretrained import hub, trunks
from ulcbm_lib.pretrained.stored import encoder_of, require_same
from ulcbm_lib.store.layers import bottleneck_of
from ulcbm_lib.store.model import Box, Explanation
from ulcbm_lib.store.self_check import probcbm_answers, require_unchanged, ulcbm_answers


class _PaperModel:
    """An encoded image is the model's code for it."""

    about: dict[str, Any]
    model: ConceptModel
    contributions: Callable[[Tensor, Tensor], Tensor]

    def explain(self, code: Tensor, known: Tensor) -> Explanation:
        known = known[None]
        concepts = [
            self.model.concept_probabilities(code).where(known < 0, known),
            self.model.concept_uncertainty(code) * (known < 0),
            self.contributions(code, known),
        ]
        classes = self.model.class_log_probabilities(code, known).exp()
        in_set = class_sets(classes, self.about["set_threshold"])
        uncertainty = float(self.model.class_uncertainty(code, known))
        return Explanation(classes[0], in_set[0], uncertainty, torch.cat(concepts).T, None)

    def boxes(self, code: Tensor) -> list[list[Box]]:
        return [[] for _ in self.about["concepts"]]


class UlcbmModel(_PaperModel):
    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        self.about = about
        self.model = Correctable(bottleneck_of(tensors), tensors["typical"])
        self.contributions = self.model.contributions
        now = ulcbm_answers(self.model)
        require_unchanged(tensors["self_check"], now, "05_training or appendix/corrections")

    encoder = cached_property(lambda self: encoder_of(self.about))

    def encode(self, images: list[Image.Image]) -> list[Any]:
        return list(self.model.encode(self.encoder.images(images)).split(1))


class FrozenBlocks:
    """From images to the input of the first block that ProbCBM trained. It is quick on a CPU."""

    batch = 8
    device = torch.device("cpu")

    def __init__(self, blocks: list[nn.Module], resized: int, side: int) -> None:
        self.blocks = nn.Sequential(*blocks).eval().requires_grad_(False)
        self.resized = resized
        self.side = side

    def __call__(self, images: list[Image.Image]) -> Tensor:
        pixels = trunks.centre_crops(trunks.as_pixels(images, self.resized), self.side)
        features: Tensor = self.blocks(pixels)
        return features


class ProbcbmModel(_PaperModel):
    def __init__(self, about: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        self.about = about
        blocks, width = _trunk_of(about)
        first = about["first_trained"]
        self.encoder = FrozenBlocks(blocks[:first], about["resized"], about["side"])
        model = ProbCBM(Trunk(blocks[first:], width, False), Sizes(**about["sizes"]))
        stored = tensors.pop("self_check")
        now = torch.empty(0)
        if _shapes(model.state_dict()) == _shapes(tensors):
            model.load_state_dict(tensors)
            now = probcbm_answers(model.eval().requires_grad_(False), contributions)
        require_unchanged(stored, now, "06_uncertainty")
        self.model = model
        self.contributions = partial(contributions, model)

    def encode(self, images: list[Image.Image]) -> list[Any]:
        return list(self.model.encode(self.encoder(images)).split(1))


def _trunk_of(about: dict[str, Any]) -> tuple[list[nn.Module], int]:
    if not about["model"]:
        return trunks.small_blocks(), trunks.SMALL_WIDTH
    weights = hub.find_weights(about["model"], (trunks.RESNET_FILE,))
    require_same(weights.revision == about["revision"], about["model"])
    return trunks.resnet_blocks(weights), trunks.RESNET_WIDTH


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
