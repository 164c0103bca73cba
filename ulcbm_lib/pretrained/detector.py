"""The interface of an open-vocabulary detector."""

from typing import Protocol

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert, box_iou

BOXES_PER_CONCEPT = 3
SUPPRESSION_IOU = 0.5


class Detector(Protocol):
    def detect(self, images: list[Image.Image], pools: list[list[str]]) -> list[Tensor]:
        """For each image, `best_boxes` of every phrase in its pool: [phrases, 3, 5]."""
        ...


def best_boxes(scores: Tensor, boxes: Tensor) -> Tensor:
    """Each phrase's best three boxes after overlap suppression, with no threshold.

    `scores` is [phrases, proposals], and `boxes` is [proposals, 4] as centre and size. Returns
    [phrases, 3, 5], best first: left, top, right and bottom as shares of the image, then the
    score. A score of -1 marks a place for which no box was left.
    """
    corners = box_convert(boxes.float().cpu(), "cxcywh", "xyxy").clamp(0, 1)
    scores = scores.float().cpu()
    found = []
    for _ in range(BOXES_PER_CONCEPT):
        score, index = scores.max(dim=1)
        found.append(torch.cat([corners[index], score[:, None]], dim=1))
        overlapping = box_iou(corners[index], corners) > SUPPRESSION_IOU
        scores = scores.masked_fill(overlapping, -1).scatter(1, index[:, None], -1)
    return torch.stack(found, dim=1)
