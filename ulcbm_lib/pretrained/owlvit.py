"""OWL-ViT, through transformers."""

from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ulcbm_lib.pretrained import hub
from ulcbm_lib.pretrained.backend import Detector


class OwlVit(Detector):
    """The image tower never sees the text: it runs once an image, and each phrase once."""

    @cached_property
    def processor(self) -> Any:
        return hub.load("AutoProcessor", self.weights.pinned)

    @cached_property
    def limit(self) -> Any:
        return hub.load("AutoConfig", self.weights.pinned).text_config.max_position_embeddings

    @cached_property
    def network(self) -> Any:
        network = hub.load_network("AutoModelForZeroShotObjectDetection", self.weights.pinned)
        # The heads stay in float32: bfloat16 scores would tie, and calibration sorts them.
        network.owlvit.vision_model.to(self.dtype)
        network.layer_norm.to(self.dtype)
        self.queries: dict[str, Tensor] = {}
        return network.to(self.device)

    def refuse_long_phrases(self, phrases: list[str]) -> None:
        self._tokens(phrases)

    @torch.no_grad()
    def propose(
        self, images: list[Image.Image], pools: list[list[str]], size: int
    ) -> list[tuple[Tensor, Tensor]]:
        network = self.network
        if new := sorted(set().union(*pools) - set(self.queries)):
            embedded = network.owlvit.text_model(**self._tokens(new).to(self.device)).pooler_output
            self.queries.update(zip(new, network.owlvit.text_projection(embedded), strict=True))
        # Stretched to a square, never cropped, so that boxes are shares of the whole picture.
        pixels = self.processor.image_processor(
            images, size={"height": size, "width": size}, do_center_crop=False, return_tensors="pt"
        ).pixel_values.to(self.device, self.dtype)
        grid = network.image_embedder(pixels, interpolate_pos_encoding=True)[0].float()
        patches = grid.flatten(1, 2)  # [images, proposals, width]
        boxes = network.box_predictor(patches, grid, interpolate_pos_encoding=True)
        queries = [torch.stack([self.queries[phrase] for phrase in pool]) for pool in pools]
        logits = [found[0] for found in map(network.class_predictor, patches, queries)]
        return [(own.sigmoid().T, places) for own, places in zip(logits, boxes, strict=True)]

    def _tokens(self, phrases: list[str]) -> Any:
        tokenizer, limit = self.processor.tokenizer, self.limit
        tokens = tokenizer(phrases, padding="max_length", max_length=limit, verbose=False)
        hub.refuse_long_phrases(phrases, [len(row) for row in tokens.input_ids], limit, "OWL-ViT")
        return tokens.convert_to_tensors("pt")
