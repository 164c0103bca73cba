"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class EachLinear(nn.Module):
    """[images, concepts, inputs, places] -> [images, concepts, outputs, places]"""

    def __init__(self, concepts: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(concepts, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(concepts, outputs, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.einsum("coi,bcip->bcop", self.weight, inputs) + self.bias


CHANNELS, MAX_LOG_VARIANCE = 16, 10


class Head(nn.Module):
    def __init__(self, concepts: int, dimensions: int, width: int = CHANNELS) -> None:
        super().__init__()
        self.hidden = EachLinear(concepts, CHANNELS, width)
        self.score = EachLinear(concepts, width, 1)
        self.of_average = EachLinear(concepts, CHANNELS, dimensions)
        self.of_attended = EachLinear(concepts, CHANNELS, dimensions)

    def branches(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        attention = self.score(self.hidden(maps).tanh()).softmax(dim=-1)
        attended = (maps * attention).sum(dim=-1, keepdim=True)
        average = maps.mean(dim=-1, keepdim=True)
        return self.of_average(average)[..., 0], self.of_attended(attended)[..., 0]

    def forward(self, maps: Tensor) -> Tensor:
        return torch.add(*self.branches(maps))


class MeanHead(Head):
    def __init__(self, concepts: int, dimensions: int) -> None:
        super().__init__(concepts, dimensions)
        self.norm = nn.GroupNorm(concepts, concepts * dimensions)  # a layer norm for each concept

    def forward(self, maps: Tensor) -> Tensor:
        average, attended = self.branches(maps)
        return self.norm((average + attended.sigmoid()).flatten(1)).view_as(average)


class EmbeddingModule(nn.Module):
    def __init__(self, width: int, concepts: int, dimensions: int) -> None:
        super().__init__()
        convolution = nn.Conv2d(width, concepts * CHANNELS, 1, bias=False)
        self.reduce = nn.Sequential(convolution, nn.BatchNorm2d(concepts * CHANNELS), nn.ReLU())
        self.mean = MeanHead(concepts, dimensions)
        self.log_variance = Head(concepts, dimensions)

    def forward(self, features: Tensor) -> Tensor:
        maps = self.reduce(features).float().flatten(2).unflatten(1, (-1, CHANNELS))
        with torch.autocast(features.device.type, enabled=False):
            mean = F.normalize(self.mean(maps), dim=-1)
            return torch.stack([mean, self.log_variance(maps).clamp(max=MAX_LOG_VARIANCE)], dim=2)
