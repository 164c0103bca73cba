"""A concept bottleneck on a frozen embedding, and Equation 5, which trains it.

Shapes: N images, d embedding dimensions, K concepts, L classes.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

HEAD_RATE = 10  # h has fewer inputs than g and larger weights, so it takes longer steps


@dataclass(frozen=True)
class Linear:
    weight: Tensor  # [outputs, inputs]
    bias: Tensor  # [outputs]

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.nn.functional.linear(inputs, self.weight, self.bias)


@dataclass(frozen=True)
class Scaler:
    """Standardises columns by the mean and spread that they had in training."""

    mean: Tensor
    spread: Tensor

    @classmethod
    def of(cls, columns: Tensor) -> "Scaler":
        return cls(columns.mean(dim=0), columns.std(dim=0, correction=0).clamp(min=1e-6))

    def __call__(self, columns: Tensor) -> Tensor:
        return (columns - self.mean) / self.spread

    def before(self, layer: Linear) -> Linear:
        """One layer that standardises its input and then applies `layer`."""
        weight = layer.weight.detach() / self.spread
        return Linear(weight, layer.bias.detach() - weight @ self.mean)


@dataclass(frozen=True)
class Bottleneck:
    """h(g(z)). The class depends on the embedding only through the concepts' logits g(z)."""

    g: Linear
    scaler: Scaler  # of the logits, so that a weight of h means the same for every concept
    h: Linear

    def concepts(self, embeddings: Tensor) -> Tensor:
        """What h reads [N, K]: how far each concept's logit is above its training mean."""
        return self.scaler(self.g(embeddings))

    def probabilities(self, embeddings: Tensor) -> Tensor:
        """[N, L], in double precision, so that small ones do not tie."""
        return self.h(self.concepts(embeddings)).double().softmax(dim=1)

    def predict(self, embeddings: Tensor) -> Tensor:
        return self.h(self.concepts(embeddings)).argmax(dim=1)

    def contributions(self, embeddings: Tensor) -> Tensor:
        """Each concept's term [N, K] in the logit of the predicted class."""
        return self.concepts(embeddings) * self.h.weight[self.predict(embeddings)]

    def tensors(self) -> dict[str, Tensor]:
        """The whole model under flat names, such as `g_weight`."""
        parts = asdict(self)
        return {f"{part}_{name}": value for part in parts for name, value in parts[part].items()}


@dataclass(frozen=True)
class Examples:
    embeddings: Tensor  # [N, d]
    classes: Tensor  # [N]
    class_count: int

    def __getitem__(self, images: Tensor) -> "Examples":
        return Examples(self.embeddings[images], self.classes[images], self.class_count)


@dataclass(frozen=True)
class Schedule:
    """Adam on random batches, with a learning rate that falls along a cosine."""

    steps: int
    batch_size: int
    learning_rate: float
    seed: int

    def run(self, optimiser: torch.optim.Optimizer, images: int) -> Iterator[Tensor]:
        """Yield each step's batch. The caller computes the gradients and steps the optimiser."""
        generator = torch.Generator().manual_seed(self.seed)
        decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        for _ in range(self.steps):
            optimiser.zero_grad()
            yield torch.randperm(images, generator=generator)[: self.batch_size]
            decay.step()


def train_jointly(
    examples: Examples,
    labels: Tensor,
    schedule: Schedule,
    gamma_1: float,
    gamma_2: float,
    beta: float,
) -> Bottleneck:
    """Equation 5: minimise L_C + gamma_1 L_Y + gamma_2 R_beta over g and h together.

    `labels` is [N, K]. L_C is the mean over images and concepts. Adam takes the smooth terms.
    The L1 term is a proximal step of Adam's own size for each weight, so weights reach zero.
    """
    scaler = Scaler.of(examples.embeddings)
    inputs, targets = scaler(examples.embeddings), labels.float()
    g = _concept_layer(targets, inputs.shape[1])
    h = Linear(
        torch.zeros(examples.class_count, targets.shape[1]), torch.zeros(examples.class_count)
    )
    head = [h.weight.requires_grad_(), h.bias.requires_grad_()]
    optimiser = torch.optim.Adam([g.weight, g.bias], lr=schedule.learning_rate, fused=True)
    optimiser.add_param_group({"params": head, "lr": HEAD_RATE * schedule.learning_rate})
    for batch in schedule.run(optimiser, len(inputs)):
        logits = g(inputs[batch])
        # Standardised as in batch normalisation, or g could grow to undo the penalty on h.
        concepts = (logits - logits.mean(dim=0)) / (logits.var(dim=0, correction=0) + 1e-4).sqrt()
        loss_c = binary_cross_entropy_with_logits(logits, targets[batch])
        loss_y = cross_entropy(h(concepts), examples.classes[batch])
        ridge = (1 - beta) / 2 * h.weight.square().sum()
        torch.autograd.backward(loss_c + gamma_1 * loss_y + gamma_2 * ridge)
        optimiser.step()
        _shrink(h.weight, optimiser, gamma_2 * beta)
    layer = scaler.before(g)
    return Bottleneck(
        layer, Scaler.of(layer(examples.embeddings)), Linear(h.weight.detach(), h.bias.detach())
    )


def train_concept_layer(
    examples: Examples, labels: Tensor, schedule: Schedule, balanced: bool = False
) -> Linear:
    """g alone, by binary cross-entropy. `balanced` weighs up the positives, as VLG-CBM does."""
    scaler = Scaler.of(examples.embeddings)
    inputs, targets = scaler(examples.embeddings), labels.float()
    positives = targets.sum(dim=0).clamp(min=1)
    weight = ((len(targets) - positives) / positives).clamp(min=1) if balanced else None
    g = _concept_layer(targets, inputs.shape[1])
    optimiser = torch.optim.Adam([g.weight, g.bias], lr=schedule.learning_rate, fused=True)
    for batch in schedule.run(optimiser, len(inputs)):
        loss = binary_cross_entropy_with_logits(g(inputs[batch]), targets[batch], pos_weight=weight)
        torch.autograd.backward(loss)
        optimiser.step()
    return scaler.before(g)


def random_concept_layer(examples: Examples, concepts: int, seed: int) -> Linear:
    """An untrained g: random directions in the standardised embedding."""
    generator, embeddings = torch.Generator().manual_seed(seed), examples.embeddings
    weight = (
        torch.randn(concepts, embeddings.shape[1], generator=generator) / embeddings.shape[1] ** 0.5
    )
    return Scaler.of(embeddings).before(Linear(weight, torch.zeros(concepts)))


def _concept_layer(targets: Tensor, dimensions: int) -> Linear:
    """A trainable g that starts by predicting each concept's frequency."""
    bias = targets.mean(dim=0).logit(eps=1e-4)
    return Linear(torch.zeros(len(bias), dimensions, requires_grad=True), bias.requires_grad_())


@torch.no_grad()
def _shrink(weight: Tensor, optimiser: torch.optim.Adam, penalty: float) -> None:
    """Soft-threshold the weights of the optimiser's last group."""
    group, state = optimiser.param_groups[-1], optimiser.state[weight]
    second_moment = state["exp_avg_sq"] / (1 - group["betas"][1] ** state["step"])
    step = group["lr"] / (second_moment.sqrt() + group["eps"])
    weight.copy_(weight.sign() * (weight.abs() - step * penalty).clamp(min=0))
