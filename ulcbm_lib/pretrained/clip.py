"""CLIP, through open_clip. OpenAI's RN50 weights need the architecture `RN50-quickgelu`."""

from pathlib import Path

import open_clip
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.augmentation import to_pixels
from ulcbm_lib.pretrained.hub import refuse_long_phrases


class Clip:
    def __init__(
        self, architecture: str, checkpoint: Path, device: torch.device, dtype: torch.dtype
    ) -> None:
        try:
            self.model, _, self.preprocess = open_clip.create_model_and_transforms(
                architecture, pretrained=str(checkpoint), device=device, weights_only=True
            )
        except RuntimeError as error:
            raise InputError(
                f"open_clip cannot load {checkpoint} as {architecture}. "
                "Check encoder.model and encoder.architecture."
            ) from error
        self.model.eval()
        self.tokenizer = open_clip.get_tokenizer(architecture)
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
        lengths = [len(self.tokenizer.encode(text)) + 2 for text in texts]  # with start and end
        refuse_long_phrases(texts, lengths, self.tokenizer.context_length, "CLIP")
        tokens = self.tokenizer(texts).to(self.device)
        with self._precision():
            return normalize(self.model.encode_text(tokens).float(), dim=1).cpu()

    def _precision(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16
        )
