"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from torch import Tensor
from torchvision.transforms import v2
import torch


def cover(pixels: Tensor, boxes: Tensor, shade: int) -> Tensor:
    """Pixels are uint8 [images, 3, side, side]. Each box is left, top, right and bottom."""
    left, top, right, bottom = boxes[:, :, None, None, None].unbind(dim=1)
    x = torch.arange(pixels.shape[-1])
    inside = (left <= x) & (x < right) & (top <= x[:, None]) & (x[:, None] < bottom)
    return pixels.masked_fill(inside, shade)


def augment(pixels: Tensor, side: int | None) -> Tensor:
    """Photographs come with the `side` to crop them to."""
    if not side:
        corner = torch.randint(pixels.shape[-1], (len(pixels), 2)) - 3
        return cover(pixels, torch.cat([corner, corner + 7], dim=1), 0)
    crop, jitter = v2.RandomResizedCrop(side, (0.8, 1)), v2.ColorJitter(0.125, saturation=0.25)
    change = v2.Compose([crop, v2.RandomHorizontalFlip(), jitter])
    return torch.stack([change(image) for image in pixels])


def centre_patch(pixels: Tensor, share: float) -> Tensor:
    side = round(share * pixels.shape[-1])
    low = (pixels.shape[-1] - side) // 2
    return cover(pixels, torch.tensor([[low, low, low + side, low + side]]), 128)


def occlude(pixels: Tensor, targets: Tensor, share: float | None = None) -> Tensor:
    """Without a `share`, the paper's. Photographs have no targets."""
    if not targets.numel():
        return centre_patch(pixels, share or 64 / 299)
    left, top, right, bottom = (targets * pixels.shape[-1]).T
    bottom = top + ((share or 0.5) * (bottom - top)).round()
    return cover(pixels, torch.stack([left, top, right, bottom], dim=1), 0)


def shift_hue(pixels: Tensor, turn: float) -> Tensor:
    return v2.functional.adjust_hue(pixels, turn)
