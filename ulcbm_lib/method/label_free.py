"""Exported from notebooks/appendix/label_free.ipynb. Edit the cells there."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from ulcbm_lib.tensors import seeded


def cubed_cosine(outputs: Tensor, targets: Tensor) -> Tensor:
    """Of two tables [images, concepts], for each concept."""
    first = (outputs - outputs.mean(dim=0)) ** 3
    second = (targets - targets.mean(dim=0)) ** 3
    return (F.normalize(first, dim=0) * F.normalize(second, dim=0)).sum(dim=0)


STEPS, CHECK_EVERY, BATCH, LEARNING_RATE = 300, 50, 512, 0.001


def train_label_free(
    embeddings: Tensor, texts: Tensor, train: Tensor, validation: Tensor
) -> NDArray[np.float32]:
    """Every image's concept scores. `train` and `validation` are rows of `embeddings`."""
    targets = embeddings @ texts.T
    targets = targets / targets[train].std(dim=0)
    inputs = (embeddings - embeddings[train].mean(dim=0)) / embeddings[train].std(dim=0)
    layer = nn.Linear(inputs.shape[1], len(texts), bias=False)
    optimiser = torch.optim.Adam(layer.parameters(), LEARNING_RATE)
    checked = []
    for step in range(1, STEPS + 1):
        batch = train[torch.randperm(len(train))[:BATCH]]
        optimiser.zero_grad()
        (-cubed_cosine(layer(inputs[batch]), targets[batch]).mean()).backward()
        optimiser.step()
        if step % CHECK_EVERY == 0:
            scores = layer(inputs).detach()
            similarity = cubed_cosine(scores[validation], targets[validation]).mean()
            checked.append((float(similarity), scores))
    best: Tensor = max(checked, key=lambda pair: pair[0])[1]
    return best.numpy()


def label_free_scores(data: Any) -> list[NDArray[np.float32]]:
    embeddings = torch.tensor(data.embeddings)
    texts = torch.tensor(data.texts)
    scores = []
    for trial, (train, validation) in enumerate(zip(data.train, data.validation, strict=True)):
        with seeded(trial):
            rows = map(torch.tensor, (train, validation))
            scores.append(train_label_free(embeddings, texts, *rows))
    return scores
