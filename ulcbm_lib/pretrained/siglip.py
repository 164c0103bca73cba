"""SigLIP, through transformers."""

from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor

from ulcbm_lib.pretrained.hub import load, refuse_long_phrases


class Siglip:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.processor = load(AutoProcessor, folder)
        self.model = load(AutoModel, folder, dtype=dtype).to(device).eval()

    @torch.no_grad()
    def images(self, images: list[Image.Image]) -> Tensor:
        pixels = self.processor(images=images, return_tensors="pt").pixel_values
        output = self.model.vision_model(pixels.to(self.model.device, self.model.dtype))
        return normalize(output.pooler_output.float(), dim=1).cpu()

    @torch.no_grad()
    def texts(self, texts: list[str]) -> Tensor:
        # SigLIP reads its last position, so every text is padded to the full length.
        limit = self.model.config.text_config.max_position_embeddings
        tokens = self.processor.tokenizer(texts, padding="max_length", max_length=limit).input_ids
        refuse_long_phrases(texts, [len(row) for row in tokens], limit, "SigLIP")
        output = self.model.text_model(torch.tensor(tokens, device=self.model.device))
        return normalize(output.pooler_output.float(), dim=1).cpu()
