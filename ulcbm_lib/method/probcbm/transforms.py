"""What is done to images: to train on them, and to make them ambiguous.

Pixels are uint8 [N, 3, side, side]. A box is (left, top, right, bottom), the last two excluded.
"""

import torch
from torch import Tensor
from torchvision.transforms import v2

GREY = 128
CUTOUT = 7


def cover(pixels: Tensor, boxes: Tensor, shade: int) -> Tensor:
    """Paint each image's box [N, 4], or one box [1, 4] on all."""
    left, top, right, bottom = boxes[:, :, None, None, None].unbind(dim=1)
    x = torch.arange(pixels.shape[-1])
    inside = (left <= x) & (x < right) & (top <= x[:, None]) & (x[:, None] < bottom)
    return pixels.masked_fill(inside, shade)


def centre_patch(pixels: Tensor, share: float) -> Tensor:
    """A grey square in the middle, whose side is this share of the image's."""
    side = round(share * pixels.shape[-1])
    low = (pixels.shape[-1] - side) // 2
    return cover(pixels, torch.tensor([[low, low, low + side, low + side]]), GREY)


def hide_digit(pixels: Tensor, quadrants: Tensor, share: float) -> Tensor:
    """Blacken this share of one quadrant [N] of each image, from its top."""
    side = pixels.shape[-1] // 2
    left, top = quadrants % 2 * side, quadrants // 2 * side
    return cover(pixels, torch.stack([left, top, left + side, top + round(share * side)], 1), 0)


def shift_hue(pixels: Tensor, turn: float) -> Tensor:
    return torch.cat([v2.functional.adjust_hue(batch, turn) for batch in pixels.split(64)])


def augment_digits(pixels: Tensor) -> Tensor:
    """Cutout: a black square at a random place."""
    corner = torch.randint(pixels.shape[-1], (len(pixels), 2)) - CUTOUT // 2
    return cover(pixels, torch.cat([corner, corner + CUTOUT], dim=1), 0)


def augment_photographs(pixels: Tensor, side: int) -> Tensor:
    """Mild, so that the labels stay true: a crop to 80% or more, a flip, and no change of hue."""
    augment = v2.Compose(
        [
            v2.RandomResizedCrop(side, scale=(0.8, 1)),
            v2.RandomHorizontalFlip(),
            v2.ColorJitter(brightness=0.125, saturation=0.25),
        ]
    )
    return torch.stack([augment(image) for image in pixels])
