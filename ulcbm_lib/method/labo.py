"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.fitting import Schedule, fit
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.tensors import product

SENTENCES, LOGIT_SCALE = 50, 100.0  # cosines are too small to be logits; this is CLIP's factor


def pick(texts: Tensor, unevenness: Tensor, count: int) -> list[int]:
    def unit_range(values: Tensor) -> Tensor:
        return (values - values.min()) / (values.max() - values.min()).clamp(min=1e-12)

    worth = unit_range(unevenness) / count
    similarity = unit_range(texts @ texts.T)
    covered = torch.zeros(len(texts))
    picks = []
    for _ in range(count):
        newly_covered = (similarity - covered).clamp(min=0).mean(dim=1)
        picks.append(best := int((worth + newly_covered).argmax()))
        covered = torch.maximum(covered, similarity[best])
        worth[best] = -torch.inf
    return picks


def select_sentences(candidates: Pools, examples: Examples, per_class: int = SENTENCES) -> Pools:
    truth = F.one_hot(examples.classes, examples.class_count).float()
    class_means = truth.T @ examples.embeddings / truth.sum(dim=0).clamp(min=1)[:, None]
    log_share = (LOGIT_SCALE * candidates.texts @ class_means.T).log_softmax(dim=1)
    unevenness = (log_share.exp() * log_share).sum(dim=1)
    chosen = []
    for pool in (row[row >= 0] for row in candidates.members):
        picks = pick(candidates.texts[pool], unevenness[pool], min(per_class, len(pool)))
        chosen.append(pool[picks].tolist())
    return Pools.of(candidates.texts, chosen)


def most_similar(sentences: Pools, embeddings: Tensor, classes: Tensor, k: int) -> Tensor:
    members = sentences.members[classes]
    similarity = (embeddings @ sentences.texts.T).gather(1, members.clamp(min=0))
    best = similarity.masked_fill(members < 0, -torch.inf).topk(min(k, members.shape[1])).indices
    return members.gather(1, best)


def train_labo(
    sentences: Pools, examples: Examples, schedule: Schedule, scale: float = 2700
) -> Bottleneck:
    used = sentences.mask.any(dim=0)
    g = Linear(sentences.texts[used], torch.zeros(int(used.sum())))
    scores = scale * product(examples.embeddings, g.weight).to(schedule.device)
    classes = examples.classes.to(schedule.device)
    matrix = sentences.mask[:, used].float().to(schedule.device).requires_grad_()

    def loss(batch: Tensor) -> Tensor:
        return F.cross_entropy(product(scores[batch], matrix.softmax(dim=1)), classes[batch])

    optimiser = torch.optim.Adam([matrix], schedule.learning_rate, fused=True)
    fit(optimiser, loss, schedule.batches(len(classes)))
    h = Linear(scale * matrix.softmax(dim=1), torch.zeros(examples.class_count)).to("cpu")
    return Bottleneck(g, Scaler(g.bias, 1 + g.bias), h)
