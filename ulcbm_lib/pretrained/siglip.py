"""SigLIP, through transformers."""

import math
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ulcbm_lib.pretrained.backend import Encoder
from ulcbm_lib.pretrained.hub import load, load_network, refuse_long_phrases


class Siglip(Encoder):
    @cached_property
    def processor(self) -> Any:
        return load("AutoProcessor", self.weights.pinned)

    @cached_property
    def network(self) -> Any:
        return load_network("AutoModel", self.weights.pinned, dtype=self.dtype).to(self.device)

    @torch.no_grad()
    def images(self, images: list[Image.Image]) -> Tensor:
        return normalize(self._see(images).pooler_output.float(), dim=1).cpu()

    @torch.no_grad()
    def regions(self, images: list[Image.Image], boxes: list[Tensor]) -> Tensor:
        """The pooling head attends only to a box's patches, so one pass serves all boxes."""
        head, pooled = self.network.vision_model.head, []
        for patches, own in zip(self._see(images).last_hidden_state[:, None], boxes, strict=True):
            mask = _overlap(own, math.isqrt(patches.shape[1])).clamp(min=1e-6).log().to(patches)
            probes = head.probe.expand(1, len(own), -1)
            attended = head.attention(probes, patches, patches, attn_mask=mask)[0][0]
            pooled.append(attended + head.mlp(head.layernorm(attended)))
        return normalize(torch.cat(pooled).float(), dim=1).cpu()

    @torch.no_grad()
    def texts(self, texts: list[str]) -> Tensor:
        # SigLIP reads its last position, so every text is padded to the full length.
        limit = self.network.config.text_config.max_position_embeddings
        tokens = self.processor.tokenizer(texts, padding="max_length", max_length=limit).input_ids
        refuse_long_phrases(texts, [len(row) for row in tokens], limit, "SigLIP")
        output = self.network.text_model(torch.tensor(tokens).to(self.device))
        return normalize(output.pooler_output.float(), dim=1).cpu()

    def _see(self, images: list[Image.Image]) -> Any:
        pixels = self.processor(images=images, return_tensors="pt").pixel_values
        return self.network.vision_model(pixels.to(self.device, self.dtype))


def _overlap(boxes: Tensor, side: int) -> Tensor:
    """The share of each patch that lies in each box: [boxes, side * side], row by row."""
    edges = torch.arange(side)
    low, high = (side * boxes[:, :, None]).chunk(2, dim=1)
    across, down = (high.minimum(edges + 1) - low.maximum(edges)).clamp(min=0).unbind(dim=1)
    return (down[:, :, None] * across[:, None]).flatten(1)
