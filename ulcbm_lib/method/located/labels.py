"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from torch import Tensor
from ulcbm_lib.method.located.classes import minimise
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.model import NamedConcepts
from ulcbm_lib.method.located.model import PartFeatures
from ulcbm_lib.method.located.task import Task
import torch
import torch.nn.functional as F


def labels_of(task: Task, verified: Tensor, checkable: Tensor, config: Config) -> Tensor:
    """[images, concepts], with NaN for no label. `verified` is [classes, concepts]."""
    yes, answered = task.total(task.answers == 1), task.total(task.answers >= 0)
    unknown = ~checkable & (task.listed | ~task.listed.any(dim=0))
    rates = (yes + verified * (yes > 0)) / (answered + checkable.float())
    rates = rates.where(answered >= config.enough, verified.float().where(~unknown, torch.nan))
    return rates[task.classes].where(task.answers < 0, task.answers)


def train_reader(
    parts: PartFeatures, named: NamedConcepts, labels: Tensor, weights: Tensor, config: Config
) -> Maps:
    shares, part = F.normalize(parts.seen, p=1, dim=0)[..., None], named.part
    centre = (shares * parts.features).sum(dim=0)
    length = (shares * (parts.features - centre).norm(dim=2, keepdim=True)).sum(dim=0) + 1e-3
    scaled = parts._replace(features=(parts.features - centre).div_(length))
    has_colour = F.one_hot(named.colours).amax(dim=1)[:, 1:].float()
    separate, shared = (torch.zeros(count, centre.shape[1]) for count in has_colour.shape)
    bias, known = torch.zeros(len(part)), weights * labels.isfinite()

    def loss() -> Tensor:
        reader = Maps(separate / 2 + has_colour @ shared, bias)
        given = named.read(scaled, reader, config), labels.nan_to_num(), known
        misfit = F.binary_cross_entropy_with_logits(*given, reduction="sum")
        size = torch.cat([separate, shared]).square().sum()
        return (misfit + config.reader_penalty * size) / len(labels)

    minimise(loss, separate, shared, bias)
    weight = (separate / 2 + has_colour @ shared) / length[part]
    return Maps(weight, bias - (weight * centre[part]).sum(dim=1))
