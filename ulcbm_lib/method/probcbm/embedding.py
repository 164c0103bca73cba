"""The probabilistic embedding module (section 4.5), for all concepts in one batched operation.

Shapes: B images, C concepts, P positions of the feature map.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

CHANNELS = 16  # of the feature map, for each concept
MAX_LOG_VARIANCE = 10


class EachLinear(nn.Module):
    """A linear layer of its own for each concept: [B, C, inputs, P] -> [B, C, outputs, P]."""

    def __init__(self, concepts: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(concepts, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(concepts, outputs, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.einsum("coi,bcip->bcop", self.weight, inputs) + self.bias


class Head(nn.Module):
    """The sum of an average-pooled and an attention-pooled branch: -> [B, C, dimensions]."""

    def __init__(self, concepts: int, dimensions: int) -> None:
        super().__init__()
        self.hidden = EachLinear(concepts, CHANNELS, CHANNELS // 2)
        self.score = EachLinear(concepts, CHANNELS // 2, 1)
        self.of_average = EachLinear(concepts, CHANNELS, dimensions)
        self.of_attended = EachLinear(concepts, CHANNELS, dimensions)

    def forward(self, maps: Tensor) -> Tensor:
        attention = self.score(self.hidden(maps).tanh()).softmax(dim=-1)
        attended = (maps * attention).sum(dim=-1, keepdim=True)
        both: Tensor = self.of_average(maps.mean(dim=-1, keepdim=True)) + self.of_attended(attended)
        return both[..., 0]


class EmbeddingModule(nn.Module):
    """A feature map -> [B, C, 2, Dc]: each concept's mean, of unit length, and log-variance."""

    def __init__(self, width: int, concepts: int, dimensions: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(
            nn.Conv2d(width, concepts * CHANNELS, 1, bias=False),
            nn.BatchNorm2d(concepts * CHANNELS),
            nn.ReLU(),
        )
        self.mean, self.log_variance = Head(concepts, dimensions), Head(concepts, dimensions)

    def forward(self, features: Tensor) -> Tensor:
        maps = self.reduce(features).float().flatten(2).unflatten(1, (-1, CHANNELS))
        with torch.autocast(features.device.type, enabled=False):
            mean = normalize(self.mean(maps), dim=-1)
            return torch.stack([mean, self.log_variance(maps).clamp(max=MAX_LOG_VARIANCE)], dim=2)
