"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import v2

from ulcbm_lib.tensors import cover, random_crops


def augment(pixels: Tensor, side: int | None) -> Tensor:
    """Photographs come with the `side` to crop them to."""
    if not side:
        corner = torch.randint(pixels.shape[-1], (len(pixels), 2)) - 3
        return cover(pixels, torch.cat([corner, corner + 7], dim=1), 0)
    crops = random_crops(pixels, side, least_area=0.8)
    light, colour = torch.rand(2, len(pixels), 1, 1, 1).to(pixels.device) - 0.5
    grey = v2.functional.rgb_to_grayscale(crops)
    changed = (1 + light / 4) * (crops + colour * (crops - grey))
    return changed.clamp(0, 255).round().to(torch.uint8)


def centre_patch(pixels: Tensor, share: float) -> Tensor:
    side = round(share * pixels.shape[-1])
    low = (pixels.shape[-1] - side) // 2
    return cover(pixels, torch.tensor([[low, low, low + side, low + side]]), 128)


def occlude(pixels: Tensor, targets: Tensor, share: float) -> Tensor:
    """Photographs have no targets."""
    if not targets.numel():
        return centre_patch(pixels, share)
    left, top, right, bottom = (targets * pixels.shape[-1]).T
    bottom = top + (share * (bottom - top)).round()
    return cover(pixels, torch.stack([left, top, right, bottom], dim=1), 0)


def clean_and_occluded(trainer: Any) -> tuple[Tensor, Tensor]:
    hide = partial(occlude, share=trainer.spec.occlusion)
    return trainer.test_inputs, trainer.inputs(trainer.test_pixels, hide, trainer.targets)


def shift_hue(pixels: Tensor, turn: float) -> Tensor:
    return v2.functional.adjust_hue(pixels, turn)
