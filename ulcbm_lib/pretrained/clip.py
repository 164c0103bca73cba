"""CLIP, through open_clip. A model's `open_clip_config.json` gives its form and preprocessing."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import open_clip
import torch
from open_clip.modified_resnet import ModifiedResNet
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ulcbm_lib.pretrained.backend import Encoder
from ulcbm_lib.pretrained.clip_resnet import streamline
from ulcbm_lib.pretrained.hub import Weights, find_weights, loading, refuse_long_phrases

CHECKPOINT, CONFIG = "open_clip_model.safetensors", "open_clip_config.json"
UNCUT = 4096  # tokens, at which a phrase's whole length shows
OPENAIS = {
    "mean": list(open_clip.OPENAI_DATASET_MEAN),
    "std": list(open_clip.OPENAI_DATASET_STD),
    "interpolation": "bicubic",
    "resize_mode": "shortest",
}


def _preprocessing(config: dict[str, Any]) -> dict[str, object]:
    return {**OPENAIS, **config.get("preprocess_cfg", {})}


class Clip(Encoder):
    STANDS_IN = False

    def find(self, model: str) -> Weights:
        """`config` stays None if it is just `architecture` with OpenAI's preprocessing.

        Only a local folder may lack the file.
        """
        local = Path(model).is_dir()
        weights = find_weights(model, (CHECKPOINT,) if local else (CONFIG, CHECKPOINT))
        with loading(model), suppress(FileNotFoundError):
            config = json.loads((weights.folder / CONFIG).read_bytes())
            stated = config["model_cfg"], _preprocessing(config)
            if stated != (open_clip.get_model_config(self.architecture), OPENAIS):
                self.config = config
        return weights

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"architecture": self.config or self.architecture}

    @property
    def crops(self) -> bool:
        return _preprocessing(self.config or {})["resize_mode"] == OPENAIS["resize_mode"]

    @cached_property
    def parts(self) -> tuple[Any, Any, Any]:
        """The network, its preprocessing and its tokenizer."""
        folder = self.weights.folder
        pinned = self.weights.pinned
        name = f"local-dir:{folder}" if self.config else self.architecture
        checkpoint = None if self.config else str(folder / CHECKPOINT)
        with loading(pinned if self.config else f"{pinned} as {name}"):
            network, preprocess = open_clip.create_model_from_pretrained(
                name, checkpoint, device=self.device, force_custom_text=True
            )
            if isinstance(network.eval().visual, ModifiedResNet):
                streamline(network.visual)
            if self.config and not Path(pinned).is_dir():
                name = f"hf-hub:{pinned.partition('@')[0]}"
            return network, preprocess, open_clip.get_tokenizer(name)

    @torch.no_grad()
    def images(self, images: list[Image.Image]) -> Tensor:
        network, preprocess, _ = self.parts
        pixels = torch.stack([preprocess(image) for image in images]).to(self.device)
        with self._precision():
            return normalize(network.encode_image(pixels).float(), dim=1).cpu()

    @torch.no_grad()
    def texts(self, texts: list[str]) -> Tensor:
        network, _, tokenizer = self.parts
        padded = tokenizer(texts, context_length=UNCUT)
        lengths = ((padded != padded[:, -1:]) * torch.arange(1, UNCUT + 1)).amax(dim=1).tolist()
        refuse_long_phrases(texts, lengths, tokenizer.context_length, "CLIP")
        tokens = tokenizer(texts).to(self.device)
        mask = getattr(network.text, "attn_mask", None)
        if mask is not None and network.text.pool_type == "argmax":  # it reads up to the last word
            tokens = tokens[:, : max(lengths) + 1]
            # open_clip 3 does not cut its causal mask to the tokens.
            network.text.attn_mask = mask.new_full((tokens.shape[1],) * 2, -torch.inf).triu(1)
        with self._precision():
            return normalize(network.encode_text(tokens).float(), dim=1).cpu()

    def _precision(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16
        )
