"""OWL-ViT, through transformers."""

import torch
from PIL import Image
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoModelForZeroShotObjectDetection,
    AutoProcessor,
    AutoTokenizer,
)

from ulcbm_lib.pretrained.detector import best_boxes
from ulcbm_lib.pretrained.fused import fuse
from ulcbm_lib.pretrained.hub import load, load_network, refuse_long_phrases


def refuse_long_queries(model: str, phrases: list[str]) -> None:
    limit = load(AutoConfig, model).text_config.max_position_embeddings
    tokens = load(AutoTokenizer, model)(phrases, verbose=False).input_ids
    refuse_long_phrases(phrases, [len(row) for row in tokens], limit, "OWL-ViT")


class OwlVit:
    """The image tower never sees the text: it runs once an image, and each phrase once."""

    def __init__(self, model: str, size: int, device: torch.device, dtype: torch.dtype) -> None:
        self.processor = load(AutoProcessor, model)
        self.model = load_network(AutoModelForZeroShotObjectDetection, model).to(device).eval()
        # The heads stay in float32: bfloat16 scores would tie, and calibration sorts them.
        fuse(self.model.owlvit.vision_model, dtype)
        self.model.layer_norm.to(dtype)
        self.size, self.device, self.dtype = size, device, dtype
        self.queries: dict[str, Tensor] = {}

    @torch.no_grad()
    def detect(self, images: list[Image.Image], pools: list[list[str]]) -> list[Tensor]:
        self._embed_queries(
            sorted({phrase for pool in pools for phrase in pool} - set(self.queries))
        )
        # Stretched to a square, never cropped, so that boxes are shares of the whole picture.
        pixels = self.processor.image_processor(
            images,
            size={"height": self.size, "width": self.size},
            do_center_crop=False,
            return_tensors="pt",
        ).pixel_values.to(self.device, self.dtype)
        grid = self.model.image_embedder(pixels, interpolate_pos_encoding=True)[0].float()
        patches = grid.flatten(1, 2)  # [images, proposals, width]
        boxes = self.model.box_predictor(patches, grid, interpolate_pos_encoding=True)
        found = []
        for image_patches, image_boxes, pool in zip(patches, boxes, pools, strict=True):
            queries = torch.stack([self.queries[phrase] for phrase in pool])
            logits, _ = self.model.class_predictor(image_patches, queries)  # [proposals, phrases]
            found.append(best_boxes(logits.sigmoid().T, image_boxes))
        return found

    def _embed_queries(self, phrases: list[str]) -> None:
        if not phrases:
            return
        limit = self.model.config.text_config.max_position_embeddings
        tokens = self.processor.tokenizer(phrases, padding="max_length", max_length=limit)
        refuse_long_phrases(phrases, [len(row) for row in tokens.input_ids], limit, "OWL-ViT")
        output = self.model.owlvit.text_model(**tokens.convert_to_tensors("pt").to(self.device))
        embedded = self.model.owlvit.text_projection(output.pooler_output)
        self.queries.update(zip(phrases, embedded, strict=True))
