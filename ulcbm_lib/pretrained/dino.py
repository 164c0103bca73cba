"""DINOv2's features for each cell of a grid over the image."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import pad

from ulcbm_lib.pretrained.backend import Backend
from ulcbm_lib.pretrained.hub import load_network, pick_attention

GRID, SAMPLES = 20, 4  # cells along a side of the image, and pixels kept along a side of a cell


class Dino(Backend):
    CPU_BATCH = 1  # larger batches are no faster, and their memory costs page faults
    config = {"grid": GRID, "samples": SAMPLES}

    @cached_property
    def network(self) -> Any:
        options = {
            "dtype": self.dtype,
            "attn_implementation": pick_attention(self.device, self.dtype),
        }
        return load_network("AutoModel", self.weights.pinned, **options).to(self.device)

    @torch.no_grad()
    def patches(self, images: list[Image.Image]) -> Tensor:
        """[images, 1 + cells, features + 48] in half precision: the whole image, then each row.

        The last 48 numbers are 16 of the cell's pixels, as red, green and blue from 0 to 1. The
        image is stretched to a square and never cropped, so that the cells cover all of it.
        """
        side = GRID * self.network.config.patch_size
        pixels = _stretched(images, side, Image.Resampling.BICUBIC).to(self.device)
        few = _stretched(images, GRID * SAMPLES, Image.Resampling.NEAREST)
        return patches_of(self.network, pixels, few).half()


def patches_of(network: Any, pixels: Tensor, few: Tensor) -> Tensor:
    """Both are [images, side, side, 3]: what the network sees, and the pixels that are kept."""
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).to(pixels)
    scaled = ((pixels - mean) / spread).permute(0, 3, 1, 2).to(network.dtype)
    tokens = network(scaled).last_hidden_state.float().cpu()
    features = torch.cat([tokens[:, :1], tokens[:, -(GRID**2) :]], dim=1)
    by_cell = few.reshape(-1, GRID, SAMPLES, GRID, SAMPLES, 3).transpose(2, 3)
    return torch.cat([features, pad(by_cell.flatten(3).flatten(1, 2), (0, 0, 1, 0))], dim=2)


def _stretched(images: list[Image.Image], side: int, how: Image.Resampling) -> Tensor:
    return torch.from_numpy(np.array([image.resize((side, side), how) for image in images])) / 255
