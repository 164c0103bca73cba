"""Exported from notebooks/appendix/prob_ulcbm.ipynb. Edit the cells there."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ulcbm_lib.epochs import TrainingSet
from ulcbm_lib.method.bottleneck import Examples, Scaler
from ulcbm_lib.method.experiment import Method, Trial
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.probcbm.base import Sizes, Trunk
from ulcbm_lib.method.probcbm.embedding import MAX_LOG_VARIANCE, EachLinear
from ulcbm_lib.method.probcbm.model import ProbCBM
from ulcbm_lib.method.probcbm.training import concept_stage, train_stage
from ulcbm_lib.tensors import as_labels, as_tensor, in_batches, seeded


class FromEmbedding(nn.Module):
    def __init__(self, dimensions: int, sizes: Sizes) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(dimensions))
        self.spread = nn.Buffer(torch.ones(dimensions))
        self.evidence = nn.Linear(dimensions, sizes.concepts * 2)
        self.mean = EachLinear(sizes.concepts, 2, sizes.concept_dim)
        self.log_variance = EachLinear(sizes.concepts, 4, sizes.concept_dim)

    def forward(self, embeddings: Tensor) -> Tensor:
        scaled = (embeddings - self.centre) / self.spread / len(self.spread) ** 0.5
        evidence = self.evidence(scaled).unflatten(1, (-1, 2, 1))
        mean = F.normalize(self.mean(evidence), dim=2)
        log_variance = self.log_variance(torch.cat([evidence, evidence.abs()], dim=2))
        return torch.stack([mean, log_variance.clamp(max=MAX_LOG_VARIANCE)], dim=2)[..., 0]


class ProbULCBM(ProbCBM):
    def __init__(self, dimensions: int, sizes: Sizes) -> None:
        super().__init__(Trunk([], 1, pretrained=False), sizes)
        self.add_module("embed", FromEmbedding(dimensions, sizes))

    def probabilities(self, embeddings: ArrayLike) -> Tensor:
        def of_batch(batch: Tensor) -> Tensor:
            return self.class_log_probabilities(self.encode(batch)).exp()

        return in_batches(self, of_batch, as_tensor(embeddings, torch.float32))

    def predict(self, embeddings: ArrayLike) -> Tensor:
        return self.probabilities(embeddings).argmax(dim=1)


def new_model(examples: Examples, concepts: int, seed: int) -> ProbULCBM:
    scaler = Scaler.of(examples.embeddings)
    sizes = Sizes(concepts, examples.class_count, 8, min(128, 4 * concepts), samples=5)
    with seeded(seed):
        model = ProbULCBM(len(scaler.mean), sizes)
    model.embed.load_state_dict({"centre": scaler.mean, "spread": scaler.spread}, strict=False)
    return model


def train_prob_ulcbm(
    examples: Examples,
    labels: ArrayLike,
    schedule: Schedule,
    noise: float = 0.5,
    extra: Examples | None = None,
) -> ProbULCBM:
    """ProbCBM's layers on embeddings. `noise` is the share of features that dropout hides."""
    everything = examples + extra
    targets = as_labels(labels).bool().to(schedule.device)
    classes = everything.classes.to(schedule.device)
    mean = examples.embeddings.mean(dim=0).to(schedule.device)
    centred = everything.embeddings.to(schedule.device) - mean
    model = new_model(examples, targets.shape[1], schedule.seed)

    def view(_: int, batch: Tensor) -> Tensor:
        return mean + F.dropout(centred[batch], noise)

    schedule = replace(schedule, batch_size=64, learning_rate=0.01)
    data = TrainingSet(view, None, targets, classes[: len(targets)])
    concept_stage(model.to(schedule.device), data, schedule, 0)
    known = F.pad(targets.to(torch.int8), (0, 0, 0, len(classes) - len(targets)), value=-1)

    def loss(epoch: int, batch: Tensor) -> Tensor:
        with torch.no_grad():
            code = model.encode(view(epoch, batch))
        return model.class_loss(code, known[batch], classes[batch], p_replace=0.5)

    train_stage(model, True, loss, replace(data, classes=classes), schedule)
    return model.cpu().eval().requires_grad_(False)


NOISES = (0.98, 0.95, 0.9, 0.8, 0.65, 0.5, 0.25, 0)


def fit_prob_ulcbm(trial: Trial, noise: float) -> ProbULCBM:
    return train_prob_ulcbm(trial.examples, trial.labels, trial.schedule, noise, trial.extra)


PROB_ULCBM = Method("prob-ulcbm", fit_prob_ulcbm, NOISES, concepts=None)
