"""SigLIP, through transformers."""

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
        pixels = self.processor(images=images, return_tensors="pt").pixel_values
        output = self.network.vision_model(pixels.to(self.device, self.dtype))
        return normalize(output.pooler_output.float(), dim=1).cpu()

    @torch.no_grad()
    def texts(self, texts: list[str]) -> Tensor:
        # SigLIP reads its last position, so every text is padded to the full length.
        limit = self.network.config.text_config.max_position_embeddings
        tokens = self.processor.tokenizer(texts, padding="max_length", max_length=limit).input_ids
        refuse_long_phrases(texts, [len(row) for row in tokens], limit, "SigLIP")
        output = self.network.text_model(torch.tensor(tokens).to(self.device))
        return normalize(output.pooler_output.float(), dim=1).cpu()
