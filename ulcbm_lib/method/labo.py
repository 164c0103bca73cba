"""The LaBo baseline (Yang et al., 2023): sentences chosen by class, scored by the encoder alone."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.schedule import Schedule

LOGIT_SCALE = 100.0  # cosines are too small to be logits; this is CLIP's factor


def select_sentences(candidates: Pools, examples: Examples, per_class: int) -> Pools:
    """Greedily keep `per_class` sentences of each class, for discriminability plus coverage.

    A sentence is discriminative if its mean similarity spreads unevenly over the classes.
    Coverage is facility location on the class's candidates. Both terms are scaled to [0, 1].
    """
    truth = one_hot(examples.classes, examples.class_count).float()
    class_means = truth.T @ examples.embeddings / truth.sum(dim=0).clamp(min=1)[:, None]
    # A softmax in place of LaBo's division by the sum, as SigLIP's cosines can be negative.
    log_share = (LOGIT_SCALE * candidates.texts @ class_means.T).log_softmax(dim=1)
    unevenness = (log_share.exp() * log_share).sum(dim=1)
    chosen = []
    for members, size in zip(candidates.members, candidates.sizes, strict=True):
        pool = members[:size]
        count = min(per_class, len(pool))
        worth = _unit_range(unevenness[pool]) / count
        similarity = _unit_range(candidates.texts[pool] @ candidates.texts[pool].T)
        covered, picks = torch.zeros(len(pool)), []
        for _ in range(count):
            pick = int((worth + (similarity - covered).clamp(min=0).mean(dim=1)).argmax())
            covered, worth[pick] = torch.maximum(covered, similarity[pick]), -torch.inf
            picks.append(int(pool[pick]))
        chosen.append(picks)
    return Pools.of(candidates.texts, chosen)


def most_similar(sentences: Pools, embeddings: Tensor, classes: Tensor, k: int) -> Tensor:
    """Each image's `k` nearest sentences of its own class [N, k]; -1 where the class has fewer."""
    members = sentences.members[classes]
    similarity = (embeddings @ sentences.texts.T).gather(1, members.clamp(min=0))
    best = similarity.masked_fill(members < 0, -torch.inf).topk(min(k, members.shape[1])).indices
    return members.gather(1, best)


def train_labo(sentences: Pools, examples: Examples, schedule: Schedule) -> Bottleneck:
    """Learn the class-concept matrix: 1 for a class's own sentences at first, then a softmax.

    The model's concepts are the chosen sentences, so its `g.weight` holds their embeddings.
    """
    used = sentences.mask.any(dim=0)
    g = Linear(sentences.texts[used], torch.zeros(int(used.sum())))
    similarity = LOGIT_SCALE * g(examples.embeddings).to(schedule.device)
    classes = examples.classes.to(schedule.device)
    matrix = sentences.mask[:, used].float().to(schedule.device).requires_grad_()
    optimiser = torch.optim.Adam([matrix], lr=schedule.learning_rate, fused=True)
    for batch in schedule.run(optimiser, schedule.batches(len(classes))):
        logits = similarity[batch] @ matrix.softmax(dim=1).T
        torch.autograd.backward(cross_entropy(logits, classes[batch]))
        optimiser.step()
    weight = LOGIT_SCALE * matrix.detach().cpu().softmax(dim=1)
    h = Linear(weight, torch.zeros(examples.class_count))
    return Bottleneck(g, Scaler(torch.zeros_like(g.bias), torch.ones_like(g.bias)), h)


def _unit_range(values: Tensor) -> Tensor:
    return (values - values.min()) / (values.max() - values.min()).clamp(min=1e-12)
