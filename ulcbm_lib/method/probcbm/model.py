"""ProbCBM: Equations 1 to 7, and both uncertainties in closed form.

The code is [B, C, 2, Dc]: each concept's mean, then its log-variance.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, nll_loss, normalize

from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk, log_mean, precise
from ulcbm_lib.method.probcbm.embedding import EmbeddingModule

KL_WEIGHT = 5e-5
FLOOR = 1e-9  # added to the class covariance's diagonal, since corrections make it singular


def kl_to_standard_normal(code: Tensor) -> Tensor:
    """Equation 6, summed over dimensions and averaged over images and concepts."""
    mean, log_variance = code.unbind(dim=2)
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=-1).mean() / 2


def _length(vectors: Tensor) -> Tensor:
    """As a product with ones: on a CPU, `norm` takes twice as long over so short a dimension."""
    return ((vectors * vectors) @ vectors.new_ones(vectors.shape[-1])).clamp(min=1e-12).sqrt()


class ClassPredictor(nn.Module):
    """Equations 4 and 5. The distance is a root mean square, so that d suits every Dy."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.project = nn.Linear(sizes.concepts * sizes.concept_dim, sizes.class_dim)
        self.anchors = nn.Parameter(torch.randn(sizes.classes, sizes.class_dim))
        self.d = nn.Parameter(torch.tensor(5.0))

    def forward(self, z: Tensor) -> Tensor:
        """Concept samples [B, S, C, Dc] -> class log-probabilities [B, L]."""
        return self.of_embeddings(self.project(z.flatten(2)))

    def of_embeddings(self, h: Tensor) -> Tensor:
        """The same from samples of the class embedding [B, S, Dy]."""
        distance = torch.cdist(h, self.anchors[None]) / h.shape[-1] ** 0.5
        return log_mean((-self.d * distance).log_softmax(dim=-1))


class ProbCBM(ConceptModel):
    """Training draws new samples each time. Prediction reuses one draw of standard noise, so an
    image's result depends neither on its batch nor on when it is asked for.
    """

    classifier: ClassPredictor
    noise: Tensor

    def __init__(self, trunk: Trunk, sizes: Sizes) -> None:
        super().__init__(trunk, sizes)
        shape = (sizes.concepts, sizes.concept_dim)
        self.embed = EmbeddingModule(trunk.width, *shape)
        self.raw_anchors = nn.Parameter(torch.randn(2, *shape) / sizes.concept_dim**0.5)
        self.a = nn.Parameter(torch.tensor(5.0))
        self.register_buffer("noise", torch.randn(sizes.samples, *shape))
        self.classifier = ClassPredictor(sizes)

    @property
    def anchors(self) -> Tensor:
        """[2, C, Dc], of unit length: absent, then present."""
        return normalize(self.raw_anchors, dim=-1)

    def encode(self, inputs: Tensor) -> Tensor:
        with self.reduced_precision(inputs):
            code: Tensor = self.embed(self.trunk(inputs))
        return code

    def sample(self, code: Tensor, fresh: bool = False) -> Tensor:
        """Equation 1: [B, S, C, Dc]."""
        mean, log_variance = code[:, None].unbind(dim=3)
        noise = (
            torch.randn(len(code), *self.noise.shape, device=code.device) if fresh else self.noise
        )
        return mean.addcmul((log_variance / 2).exp(), noise)

    def concept_logits(self, z: Tensor) -> Tensor:
        """Equation 3, before its sigmoid: [B, S, C]."""
        absent, present = self.anchors
        return self.a * (_length(z - absent) - _length(z - present))

    def concept_probabilities(self, code: Tensor) -> Tensor:
        return self.concept_logits(self.sample(code)).sigmoid().mean(dim=1)

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        """Equation 7."""
        return self._cross_entropy(code, labels) + KL_WEIGHT * kl_to_standard_normal(code)

    def class_log_probabilities(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        z = self.sample(code)
        return self.classifier.forward(z if known is None else self._replace(z, known[:, None]))

    def class_loss(self, code: Tensor, labels: Tensor, classes: Tensor, p_replace: float) -> Tensor:
        """Algorithm 1: one coin for each concept and sample."""
        z = self.sample(code, fresh=True)
        coins = torch.rand(*z.shape[:3], 1, device=z.device) < p_replace
        z = z.lerp(self._anchors_of(labels[:, None]), coins.float())
        return nll_loss(self.classifier(z), classes)

    def concept_uncertainty(self, code: Tensor) -> Tensor:
        """The geometric mean of the variances."""
        return precise(code[:, :, 1]).mean(dim=-1).exp()

    def class_distribution(
        self, code: Tensor, known: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The class embedding's mean [B, Dy] and covariance [B, Dy, Dy]."""
        mean, log_variance = code.unbind(dim=2)
        if known is not None:
            mean = self._replace(mean, known)
            log_variance = log_variance.masked_fill(known[..., None] >= 0, -torch.inf)
        weight = precise(self.classifier.project.weight)
        covariance = (weight * precise(log_variance).exp().flatten(1)[:, None]) @ weight.T
        return self.classifier.project(mean.flatten(1)), covariance

    def class_uncertainty(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        """The covariance's determinant to the power 1/Dy. It is 0 once all is corrected."""
        covariance = self.class_distribution(code, known)[1]
        covariance.diagonal(dim1=1, dim2=2).add_(FLOOR)
        return ((covariance.slogdet()[1] / covariance.shape[1]).exp() - FLOOR).clamp(min=0)

    def contributions(self, code: Tensor, known: Tensor | None = None) -> Tensor:
        """[B, C]: how far the predicted class's log-probability falls when one concept is set
        midway between its anchors. This measure is the project's own.
        """
        z, project = self.sample(code), self.classifier.project
        z = z if known is None else self._replace(z, known[:, None])
        h, weight = project(z.flatten(2)), project.weight.unflatten(1, z.shape[2:])
        best, predicted = self.classifier.of_embeddings(h).max(dim=1)
        falls = []
        for image, moves in enumerate(self.anchors.mean(dim=0) - z):
            neutral = h[image] + torch.einsum("ycd,scd->csy", weight, moves)
            falls.append(best[image] - self.classifier.of_embeddings(neutral)[:, predicted[image]])
        return torch.stack(falls)

    def without_sampling(self) -> "ProbCBM":
        """A copy that predicts from the means."""
        twin = copy.deepcopy(self)
        twin.noise = torch.zeros_like(self.noise[:1])
        return twin

    def _cross_entropy(self, code: Tensor, labels: Tensor) -> Tensor:
        """Of Equation 2's mean over samples."""
        logits = self.concept_logits(self.sample(code, fresh=True))
        return -log_mean(logsigmoid(torch.where(labels[:, None], logits, -logits))).mean()

    def _replace(self, z: Tensor, known: Tensor) -> Tensor:
        return z.lerp(self._anchors_of(known == 1), (known >= 0)[..., None].float())

    def _anchors_of(self, labels: Tensor) -> Tensor:
        absent, present = self.anchors.detach()
        return torch.lerp(absent, present, labels[..., None].float())


class DeterministicProbCBM(ProbCBM):
    """The ablation "w/o prob.": an embedding is a point."""

    def sample(self, code: Tensor, fresh: bool = False) -> Tensor:
        return code[:, None, :, 0]

    def concept_loss(self, code: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        return self._cross_entropy(code, labels)

    concept_uncertainty = ConceptModel.concept_uncertainty
    class_uncertainty = ConceptModel.class_uncertainty
