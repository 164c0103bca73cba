"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from torch import Tensor
import torch


SWATCHES = {
    "black": "0a0a0a 232323 1a1c28 2a221c",
    "grey": "5a5a5a 808080 a0a0a0 606a78 8a929e",
    "white": "ffffff dcdcdc c4c8d0 e6e2d6",
    "brown": "4a3524 6b4a2e 8a6844 5e5040 7a6a58",
    "buff": "c8ac80 dcc8a0 b09c7c",
    "rufous": "8c3c1c a85a28",
    "yellow": "f0dc28 c8b428 e0d070",
    "orange": "f08c1e d06e1e",
    "red": "dc1e1e 961c1c d24a3c",
    "pink": "f0a0b4 d88c8c dc5a96",
    "purple": "78329b 46285f a078c8",
    "blue": "1e46dc 3c82c8 82b4e6 1e3264 28aabe",
    "green": "1ea032 28552d 78b450",
    "olive": "6e6e32 96964b",
}
NAMES = [name for name, codes in SWATCHES.items() for _ in codes.split()]
PIXELS = 48  # numbers at the end of a cell's row


def oklab(rgb: Tensor) -> Tensor:
    cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
    axes = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
    light = (((rgb + 0.055) / 1.055) ** 2.4).where(rgb > 0.04045, rgb / 12.92)
    return (light @ torch.tensor(cones).T) ** (1 / 3) @ torch.tensor(axes).T


def swatch_shares(cells: Tensor) -> Tensor:
    """[cells, features + 48] -> [cells, swatches]"""
    codes = torch.tensor(list(bytes.fromhex(" ".join(SWATCHES.values())))).view(-1, 3) / 255
    stretch = torch.tensor([1, 3, 3]) / 0.06
    pixels = oklab(cells[:, -PIXELS:].float().view(len(cells), -1, 3)) * stretch
    swatches = oklab(codes) * stretch
    return (pixels @ swatches.T - swatches.square().sum(dim=1) / 2).softmax(dim=2).mean(dim=1)
