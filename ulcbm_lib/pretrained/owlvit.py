"""OWL-ViT, through transformers."""

from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import elu, normalize, pad
from torchvision.ops import box_convert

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
        head = self.network.class_predictor
        (patches, boxes) = self._see(images, size)
        if new := sorted(set().union(*pools) - set(self.queries)):
            self.queries.update(zip(new, self._embed(new), strict=True))
        queries = [torch.stack([self.queries[phrase] for phrase in pool]) for pool in pools]
        logits = [found[0] for found in map(head, patches, queries)]
        return [(logit.sigmoid().T, places) for logit, places in zip(logits, boxes, strict=True)]

    @torch.no_grad()
    def proposals(self, images: list[Image.Image], size: int) -> Tensor:
        """All that is seen before any phrase is read: [images, proposals, 4 + d], half precision.

        A row is a box's corners, and then a vector whose product with a phrase's is its logit.
        """
        self.network.set_attn_implementation(hub.pick_attention(self.device, self.dtype))
        head = self.network.class_head
        (patches, boxes) = self._see(images, size)
        vectors = torch.cat([normalize(head.dense0(patches), dim=2), head.logit_shift(patches)], 2)
        corners = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
        return torch.cat([corners, vectors * (elu(head.logit_scale(patches)) + 1)], 2).half().cpu()

    @torch.no_grad()
    def texts(self, phrases: list[str]) -> Tensor:
        """[phrases, d], for `proposals`."""
        return pad(normalize(self._embed(phrases), dim=1), (0, 1), value=1).cpu()

    def _see(self, images: list[Image.Image], size: int) -> tuple[Tensor, Tensor]:
        # Stretched to a square, never cropped, so that boxes are shares of the whole picture.
        pixels = self.processor.image_processor(
            images, size={"height": size, "width": size}, do_center_crop=False, return_tensors="pt"
        ).pixel_values.to(self.device, self.dtype)
        grid = self.network.image_embedder(pixels, interpolate_pos_encoding=True)[0].float()
        patches = grid.flatten(1, 2)  # [images, proposals, width]
        return patches, self.network.box_predictor(patches, grid, interpolate_pos_encoding=True)

    def _embed(self, phrases: list[str]) -> Any:
        owl = self.network.owlvit
        embedded = owl.text_model(**self._tokens(phrases).to(self.device)).pooler_output
        return owl.text_projection(embedded)

    def _tokens(self, phrases: list[str]) -> Any:
        tokenizer = self.processor.tokenizer
        limit = self.limit
        tokens = tokenizer(phrases, padding="max_length", max_length=limit, verbose=False)
        hub.refuse_long_phrases(phrases, [len(row) for row in tokens.input_ids], limit, "OWL-ViT")
        return tokens.convert_to_tensors("pt")
