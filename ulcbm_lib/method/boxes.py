"""Exported from notebooks/02_grounding.ipynb. Edit the cells there."""

import torch
from torch import Tensor
from torchvision.ops import box_convert, box_iou


def best_boxes(scores: Tensor, proposals: Tensor) -> Tensor:
    """Scores [phrases, proposals] and centres with sizes [proposals, 4] -> [phrases, 3, 5].

    A box is left, top, right and bottom as shares of the image, then its score, or -1 for none.
    """
    corners, found = box_convert(proposals, "cxcywh", "xyxy").clamp(0, 1), []
    for _ in range(3):
        score, best = scores.max(dim=1)
        found.append(torch.cat([corners[best], score[:, None]], dim=1))
        overlapping = box_iou(corners[best], corners) > 0.5
        scores = scores.masked_fill(overlapping, -1).scatter(1, best[:, None], -1)
    return torch.stack(found, dim=1)


def all_scores(scores: Tensor, proposals: Tensor) -> Tensor:
    return scores.half()
