"""A data set whose concepts are known image by image, in the form that the notebooks judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.spec import DatasetSpec, GroundTruth, Source, Truth
from ulcbm_lib.pretrained.backbones import GREY, altered
from ulcbm_lib.pretrained.passes import Picture

DESIGNED_ON = 50  # classes


def listed_in(lists: Sequence[Sequence[str]], concepts: Sequence[str]) -> Tensor:
    """[classes, concepts]"""
    return torch.tensor([[concept in names for concept in concepts] for names in map(set, lists)])


@dataclass(frozen=True)
class Benchmark:
    dataset: Dataset
    truth: Truth

    @classmethod
    def of(cls, dataset: Dataset, spec: DatasetSpec, source: Source) -> "Benchmark":
        assert spec.truth
        return cls(dataset, spec.truth(dataset, source))

    @property
    def concepts(self) -> list[str]:
        return list(self.truth.concepts)

    @cached_property
    def listed(self) -> Tensor:
        return listed_in(self.truth.lists, self.concepts)

    @cached_property
    def classes(self) -> Tensor:
        return torch.tensor(self.dataset.train.classes)

    @cached_property
    def test_classes(self) -> Tensor:
        return torch.tensor(self.dataset.test.classes)

    @cached_property
    def answers(self) -> Tensor:
        """What people saw in the training images."""
        return torch.tensor(self.truth.of(self.dataset.train).known)

    @cached_property
    def seen(self) -> GroundTruth:
        """What they saw in the test images, of the concepts that some class lists."""
        truth = self.truth.of(self.dataset.test)
        return replace(truth, known=np.where(self.listed.any(dim=0).numpy(), truth.known, -1))

    @cached_property
    def covered(self) -> list[Picture]:
        """The test images, each under its cover if it has one."""
        pictures = self.dataset.test.pictures
        covers = self.seen.covers
        boxes = np.full((len(pictures), 4), np.nan) if covers is None else covers
        return [
            altered(picture, [[round(x, 4) for x in box.tolist()]], GREY)
            if np.isfinite(box).all()
            else picture
            for picture, box in zip(pictures, boxes, strict=True)
        ]

    @property
    def halves(self) -> dict[str, Tensor]:
        """Which test images each set of classes has. The design was chosen on the first 50."""
        classes = self.test_classes
        if len(self.listed) <= DESIGNED_ON:
            return {"all": classes >= 0}
        return {
            "all": classes >= 0,
            f"1-{DESIGNED_ON}": classes < DESIGNED_ON,
            f"{DESIGNED_ON + 1}-{len(self.listed)}": classes >= DESIGNED_ON,
        }
