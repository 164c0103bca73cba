"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from torch import Tensor
from typing import Any
from ulcbm_lib.method.located.cells import CENTRES
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.losses import bumps
import torch


THINGS = 6  # the best common nouns of an image, among which a change chooses


def cutout_and_crop(image: Tensor, common: Tensor, key: Tensor, config: Config) -> list[Any]:
    """Two changes, each with the image, one box, and a colour to paint it or None to crop to it."""
    draw = torch.rand(7, generator=torch.Generator().manual_seed(int(key)))
    things = common[common[:, 4].topk(THINGS).indices][(THINGS * draw[:2]).long()]
    side = config.cutout[0] + (config.cutout[1] - config.cutout[0]) * draw[2:4, None]
    corner = ((things[:, :2] + things[:, 2:4] - side) / 2).clamp(min=0).minimum(1 - side)
    cover, crop = torch.cat([corner, corner + side], dim=1).double().round(decimals=2).tolist()
    return [(int(image), [cover], (256 * draw[4:]).long().tolist()), (int(image), [crop], None)]


def after_changes(boxes: Tensor, changes: Sequence[Any]) -> tuple[Tensor, Tensor]:
    """Of `boxes` [changes, parts, 4]: whether each is left, and where it then is."""
    window = torch.tensor([box for _, box, _ in changes])
    crops = torch.tensor([colour is None for _, _, colour in changes])[:, None]
    kept = ((window[..., :2] < CENTRES) & (window[..., 2:] > CENTRES)).all(dim=2) == crops
    left = torch.stack([bumps(row) @ cells.float() for row, cells in zip(boxes, kept, strict=True)])
    corner, size = window[..., :2], window[..., 2:] - window[..., :2]
    moved = (boxes - corner.repeat(1, 1, 2)) / size.repeat(1, 1, 2)
    return left > 0.5, moved.where(crops[..., None], boxes)
