"""Exported from notebooks/06_uncertainty.ipynb. Edit the cells there."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk, log_mean, reveal
from ulcbm_lib.method.probcbm.embedding import EmbeddingModule
from ulcbm_lib.tensors import QuickLinear, precise


def samples(code: Tensor, noise: Tensor) -> Tensor:
    """[images, samples, concepts, Dc]"""
    mean, log_variance = code[:, None].unbind(dim=3)
    return torch.addcmul(mean, (log_variance / 2).exp(), noise)


def concept_logits(z: Tensor, anchors: Tensor, a: Tensor) -> Tensor:
    absent, present = anchors
    return a * ((z - absent).norm(dim=-1) - (z - present).norm(dim=-1))


def concept_probability(logits: Tensor) -> Tensor:
    return logits.sigmoid().mean(dim=1)


def kl_to_standard_normal(code: Tensor) -> Tensor:
    mean, log_variance = code.unbind(dim=2)
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=-1).mean() / 2


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return -log_mean(F.logsigmoid(torch.where(labels[:, None], logits, -logits))).mean()


def concept_objective(logits: Tensor, labels: Tensor, code: Tensor) -> Tensor:
    return cross_entropy(logits, labels) + 5e-5 * kl_to_standard_normal(code)


class ConceptPredictor(ConceptModel):
    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        shape = (sizes.concepts, sizes.concept_dim)
        self.embed = EmbeddingModule(trunk.width, *shape)
        self.raw_anchors = nn.Parameter(torch.randn(2, *shape) / sizes.concept_dim**0.5)
        self.a = nn.Parameter(torch.tensor(5.0))
        self.noise = nn.Buffer(torch.randn(sizes.samples, *shape))

    def anchors(self) -> Tensor:
        return F.normalize(self.raw_anchors, dim=-1)  # absent, then present

    def encode(self, inputs: Tensor) -> Tensor:
        with self.reduced(inputs.device.type):
            return self.embed(self.trunk(inputs))

    def sample(self, code: Tensor, fresh: bool = False) -> Tensor:
        if not fresh:
            return samples(code, self.noise)
        count = self.sizes.training_samples or self.sizes.samples
        shape = (len(code), count, *self.noise[0].shape)
        return samples(code, torch.randn(shape, device=code.device))

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return concept_probability(concept_logits(self.sample(code), self.anchors(), self.a))

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        logits = concept_logits(self.sample(code, fresh=True), self.anchors(), self.a)
        return concept_objective(logits, labels, code)


class ClassPredictor(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.project = QuickLinear(sizes.concepts * sizes.concept_dim, sizes.class_dim)
        self.anchors = nn.Parameter(torch.randn(sizes.classes, sizes.class_dim))
        self.d = nn.Parameter(torch.tensor(5.0))

    def forward(self, z: Tensor) -> Tensor:
        return self.log_probabilities(self.project(z.flatten(2)))

    def log_probabilities(self, h: Tensor) -> Tensor:
        distance = torch.cdist(h, self.anchors[None]) / h.shape[-1] ** 0.5
        return log_mean((-self.d * distance).log_softmax(dim=-1))


def with_anchors(z: Tensor, anchors: Tensor, known: Tensor) -> Tensor:
    absent, present = anchors.detach()
    return torch.where(known[..., None] < 0, z, torch.where(known[..., None] == 1, present, absent))


def randomly_corrected(z: Tensor, anchors: Tensor, labels: Tensor, p_replace: float) -> Tensor:
    return with_anchors(z, anchors, reveal(labels[:, None].expand(z.shape[:3]), p_replace))


def class_covariance(code: Tensor, weight: Tensor, known: Tensor | None = None) -> Tensor:
    variances = precise(code[:, :, 1]).exp()
    variances = variances if known is None else variances * (precise(known)[..., None] < 0)
    return (precise(weight) * variances.flatten(1)[:, None]) @ precise(weight).T


def volume(covariance: Tensor, floor: float = 1e-9) -> Tensor:
    identity = torch.eye(covariance.shape[1]).to(covariance)
    log_determinant = (covariance + floor * identity).slogdet()[1]
    return ((log_determinant / len(identity)).exp() - floor).clamp(min=0)


class ProbCBM(ConceptPredictor):
    name = "probcbm"

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        self.classifier = ClassPredictor(sizes)

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        z = self.sample(code)
        if known is not None:
            z = with_anchors(z, self.anchors(), known[:, None])
        return self.classifier(z)

    def class_loss(self, code: Tensor, labels: Tensor, classes: Tensor, p_replace: float) -> Tensor:
        z = randomly_corrected(self.sample(code, fresh=True), self.anchors(), labels, p_replace)
        return F.nll_loss(self.classifier(z), classes)

    def concept_uncertainty(self, code: Tensor) -> Tensor:
        return precise(code[:, :, 1]).mean(dim=-1).exp()

    def class_uncertainty(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        return volume(class_covariance(code, self.classifier.project.weight, known))
