"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ulcbm_lib.method.located.cells import CENTRES
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.losses import bumps

THINGS = 6  # the best common nouns of an image, among which a change chooses


def cutout_and_crop(image: Tensor, common: Tensor, key: Tensor, config: Config) -> list[Any]:
    """Two changes, each with the image, one box, and a colour to paint it or None to crop to it."""
    draw = torch.rand(7, generator=torch.Generator().manual_seed(int(key)))
    things = common[common[:, 4].topk(THINGS).indices][(THINGS * draw[:2]).long()]
    least, largest = config.cutout
    side = least + (largest - least) * draw[2:4, None]
    corner = ((things[:, :2] + things[:, 2:4] - side) / 2).clamp(min=0).minimum(1 - side)
    cover, crop = torch.cat([corner, corner + side], dim=1).double().round(decimals=2).tolist()
    colour = (256 * draw[4:]).long().tolist()
    return [(int(image), [cover], colour), (int(image), [crop], None)]


SHOWN, GONE = 0.5, 0.05  # shares of a part's box that are left


def after_changes(boxes: Tensor, changes: Sequence[Any]) -> tuple[Tensor, Tensor]:
    """Of `boxes` [changes, parts, 4]: 1 if it is left, 0 if it is gone, or NaN; and where it is."""
    window = torch.tensor([box for _, box, _ in changes])
    is_crop = torch.tensor([colour is None for _, _, colour in changes])[:, None]
    inside = ((window[..., :2] < CENTRES) & (window[..., 2:] > CENTRES)).all(dim=2)
    visible = (inside == is_crop).float()
    left = torch.stack([bumps(row) @ cells for row, cells in zip(boxes, visible, strict=True)])
    present = (left > SHOWN).float().where((left > SHOWN) | (left < GONE), torch.nan)
    corner = window[..., :2]
    size = window[..., 2:] - corner
    moved = (boxes - corner.repeat(1, 1, 2)) / size.repeat(1, 1, 2)
    return present, moved.where(is_crop[..., None], boxes)
