import pytest
import torch

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.fitting import Schedule


@pytest.fixture
def task():
    """300 examples of four classes that two of twelve concepts decide, and their labels."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.rand(300, 12, generator=generator) < 0.5
    noise = 0.1 * torch.randn(300, 24, generator=generator)
    embeddings = labels.float() @ torch.randn(12, 24, generator=generator) + noise
    return Examples(embeddings, 2 * labels[:, 0].long() + labels[:, 1], 4), labels


@pytest.fixture
def schedule():
    return Schedule(steps=300, batch_size=64, learning_rate=0.01, seed=0)
