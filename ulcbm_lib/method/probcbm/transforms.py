"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

from torch import Tensor
from torchvision.transforms import v2
import torch
import torch.nn.functional as F


def cover(pixels: Tensor, boxes: Tensor, shade: int) -> Tensor:
    """Pixels are uint8 [images, 3, side, side]. Each box is left, top, right and bottom."""
    left, top, right, bottom = boxes[:, :, None, None, None].unbind(dim=1)
    x = torch.arange(pixels.shape[-1])
    inside = (left <= x) & (x < right) & (top <= x[:, None]) & (x[:, None] < bottom)
    return pixels.masked_fill(inside.to(pixels.device), shade)


def random_crops(pixels: Tensor, side: int) -> Tensor:
    area, shape, x, y, mirror = torch.rand(5, len(pixels))
    width, height = (0.8 + 0.2 * area) ** torch.stack([shape, 1 - shape])
    across = width * (mirror - 0.5).sign(), 0 * x, (1 - width) * (2 * x - 1)
    down = 0 * y, height, (1 - height) * (2 * y - 1)
    moves = torch.stack([*across, *down], dim=1).view(-1, 2, 3).to(pixels.device)
    grid = F.affine_grid(moves, [len(pixels), 3, side, side], align_corners=False)
    return F.grid_sample(pixels.float(), grid, padding_mode="border", align_corners=False)


def augment(pixels: Tensor, side: int | None) -> Tensor:
    """Photographs come with the `side` to crop them to."""
    if not side:
        corner = torch.randint(pixels.shape[-1], (len(pixels), 2)) - 3
        return cover(pixels, torch.cat([corner, corner + 7], dim=1), 0)
    crops = random_crops(pixels, side)
    light, colour = torch.rand(2, len(pixels), 1, 1, 1).to(pixels.device) - 0.5
    grey = v2.functional.rgb_to_grayscale(crops)
    changed = (1 + light / 4) * (crops + colour / 2 * (crops - grey))
    return changed.clamp(0, 255).round().to(torch.uint8)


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
