"""`prob-ulcbm`: ProbCBM on a frozen embedding, learnt from calibrated labels. It is our own.

Shapes: B images, d embedding dimensions, C concepts.
"""

import math
from collections import deque
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize

from ulcbm_lib.method.bottleneck import Examples, Scaler
from ulcbm_lib.method.probcbm.base import Sizes, Trunk
from ulcbm_lib.method.probcbm.embedding import MAX_LOG_VARIANCE, EachLinear
from ulcbm_lib.method.probcbm.model import ProbCBM
from ulcbm_lib.method.probcbm.readings import encode, in_batches
from ulcbm_lib.method.probcbm.training import Feed, Plan, class_stage, concept_stage, seeded
from ulcbm_lib.method.schedule import Schedule

CHANNELS = 2  # few, so that a concept has little room to carry the class past its label
CONCEPT_DIM, CLASS_DIM, SAMPLES = 8, 128, 5
BATCH, LEARNING_RATE, P_REPLACE, VIEWS = 64, 0.01, 0.5, 4


class _FromEmbedding(nn.Module):
    """[B, d] -> [B, C, 2, Dc]. The variance also reads the size of the evidence, so it can be
    largest where that is weak.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, dimensions: int, sizes: Sizes) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("spread", torch.ones(dimensions))
        self.evidence = nn.Linear(dimensions, sizes.concepts * CHANNELS)
        self.mean = EachLinear(sizes.concepts, CHANNELS, sizes.concept_dim)
        self.log_variance = EachLinear(sizes.concepts, 2 * CHANNELS, sizes.concept_dim)

    def forward(self, embeddings: Tensor) -> Tensor:
        scaled = (embeddings - self.centre) / self.spread / len(self.spread) ** 0.5
        evidence = self.evidence(scaled).unflatten(1, (-1, CHANNELS, 1))
        mean = normalize(self.mean(evidence), dim=2)
        log_variance = self.log_variance(torch.cat([evidence, evidence.abs()], dim=2))
        return torch.stack([mean, log_variance.clamp(max=MAX_LOG_VARIANCE)], dim=2)[..., 0]


class ProbULCBM(ProbCBM):
    def __init__(self, dimensions: int, sizes: Sizes) -> None:
        super().__init__(Trunk([], 1, pretrained=False), sizes)
        self.add_module("embed", _FromEmbedding(dimensions, sizes))

    def probabilities(self, embeddings: Tensor) -> Tensor:
        """[B, L], of the classes."""
        return in_batches(self, self.class_log_probabilities, encode(self, embeddings)).exp()

    def predict(self, embeddings: Tensor) -> Tensor:
        return self.probabilities(embeddings).argmax(dim=1)


def train_prob_ulcbm(
    examples: Examples, labels: Tensor, schedule: Schedule, noise: float
) -> ProbULCBM:
    """ProbCBM's two stages on `labels` [N, C]. `schedule` gives the seed, and each stage's steps.

    A cached embedding has no augmented views, so each view drops the share `noise` of its
    dimensions instead.
    """
    scaler, (images, concepts) = Scaler.of(examples.embeddings), labels.shape
    class_dim = min(CLASS_DIM, concepts * CONCEPT_DIM // 2)  # or its covariance would be singular
    sizes = Sizes(concepts, examples.class_count, CONCEPT_DIM, class_dim, SAMPLES)
    with seeded(schedule.seed):
        model = ProbULCBM(len(scaler.mean), sizes)
    model.embed.load_state_dict({"centre": scaler.mean, "spread": scaler.spread}, strict=False)
    model.to(schedule.device)
    mean, embeddings, labels, classes = (
        tensor.to(schedule.device)
        for tensor in (scaler.mean, examples.embeddings, labels, examples.classes)
    )

    def inputs(view: int, batch: Tensor) -> Tensor:
        return mean + dropout(embeddings[batch] - mean, noise)

    feed = Feed(inputs, None, labels, classes)
    epochs = math.ceil(schedule.steps / math.ceil(images / BATCH))
    plan = Plan(epochs, BATCH, LEARNING_RATE, schedule.seed)
    deque(concept_stage(model, feed, plan, 0, {}), maxlen=0)
    deque(class_stage(model, replace(feed, views=VIEWS), plan, P_REPLACE, {}), maxlen=0)
    return model.cpu().eval().requires_grad_(False)
