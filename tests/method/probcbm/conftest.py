import pytest
import torch
from torch import nn

from ulcbm_lib.epochs import TrainingSet
from ulcbm_lib.method.probcbm.base import Sizes, Trunk


@pytest.fixture
def build():
    """A small model of the given kind, the same each time."""

    def model(kind, pretrained=False):
        torch.manual_seed(0)
        block = nn.Sequential(nn.Conv2d(4, 16, 1), nn.BatchNorm2d(16), nn.ReLU())
        return kind(Trunk([block], 16, pretrained, stage_ends=[1]), Sizes(4, 4, 6, 5, samples=8))

    return model


@pytest.fixture
def data():
    """Each channel shows one concept, and the first two decide the class."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.rand(96, 4, generator=generator) < 0.5
    images = labels[..., None, None] + 0.1 * torch.randn(96, 4, 3, 3, generator=generator)

    def inputs(view, rows):
        return images[rows] + 0.05 * torch.randn(len(rows), 4, 3, 3)

    return TrainingSet(inputs, None, labels, 2 * labels[:, 0].long() + labels[:, 1])
