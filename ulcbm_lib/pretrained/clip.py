"""CLIP, through open_clip. A model's `open_clip_config.json` gives its form and preprocessing."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import open_clip
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ulcbm_lib.method.augmentation import to_pixels
from ulcbm_lib.pretrained.hub import Weights, find_weights, loading, refuse_long_phrases

CHECKPOINT, CONFIG = "open_clip_model.safetensors", "open_clip_config.json"
UNCUT = 4096  # tokens, at which a phrase's whole length shows
OPENAIS = {
    "mean": list(open_clip.OPENAI_DATASET_MEAN),
    "std": list(open_clip.OPENAI_DATASET_STD),
    "interpolation": "bicubic",
    "resize_mode": "shortest",
}


def find_clip(model: str, architecture: str) -> tuple[Weights, dict[str, Any] | None]:
    """The weights, and their configuration unless it is `architecture` with OpenAI's preprocessing.

    Only a local folder may lack one.
    """
    weights = find_weights(model, (CHECKPOINT,) if Path(model).is_dir() else (CONFIG, CHECKPOINT))
    with loading(model), suppress(FileNotFoundError):
        config = json.loads((weights.folder / CONFIG).read_bytes())
        own = config["model_cfg"], OPENAIS | config.get("preprocess_cfg", {})
        if own != (open_clip.get_model_config(architecture), OPENAIS):
            return weights, config
    return weights, None


class Clip:
    """With no `architecture`, the configuration beside the weights describes the model."""

    def __init__(
        self, weights: Weights, architecture: str | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        name = architecture or f"local-dir:{weights.folder}"
        checkpoint = architecture and str(weights.folder / CHECKPOINT)
        with loading(f"{weights.pinned} as {architecture}" if architecture else weights.pinned):
            self.model, self.preprocess = open_clip.create_model_from_pretrained(
                name, checkpoint, device=device
            )
            on_hub = not (architecture or Path(weights.pinned).is_dir())
            self.tokenizer = open_clip.get_tokenizer(
                f"hf-hub:{weights.pinned.partition('@')[0]}" if on_hub else name
            )
        self.model.eval()
        self.device, self.dtype = device, dtype

    @torch.no_grad()
    def images(self, images: list[Image.Image]) -> Tensor:
        pixels = torch.stack([self.preprocess(image) for image in images]).to(self.device)
        with self._precision():
            return normalize(self.model.encode_image(pixels).float(), dim=1).cpu()

    def regions(self, images: list[Image.Image], boxes: list[Tensor]) -> Tensor:
        """Each box is cut out and encoded alone."""
        return torch.cat(
            [
                self.images([image.crop(box) for box in to_pixels(own, image.size)])
                for image, own in zip(images, boxes, strict=True)
            ]
        )

    @torch.no_grad()
    def texts(self, texts: list[str]) -> Tensor:
        padded = self.tokenizer(texts, context_length=UNCUT)
        lengths = ((padded != padded[:, -1:]) * torch.arange(1, UNCUT + 1)).amax(dim=1).tolist()
        refuse_long_phrases(texts, lengths, self.tokenizer.context_length, "CLIP")
        tokens = self.tokenizer(texts).to(self.device)
        with self._precision():
            return normalize(self.model.encode_text(tokens).float(), dim=1).cpu()

    def _precision(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16
        )
