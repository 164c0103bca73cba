"""A data set whose concepts are known image by image, in the form that the notebooks judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.spec import DatasetSpec, GroundTruth, Source, Truth
from ulcbm_lib.pretrained.backbones import GREY, altered
from ulcbm_lib.pretrained.passes import Picture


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
        """What they saw in the test images."""
        return self.truth.of(self.dataset.test)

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
        """Which test images each set of classes has. Development saw only the first 25."""
        classes = self.test_classes
        if len(self.listed) < 50:
            return {"all": classes >= 0}
        return {
            "all": classes >= 0,
            "1-25": classes < 25,
            "26-50": (classes >= 25) & (classes < 50),
        }
