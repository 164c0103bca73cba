"""Exported from notebooks/05_training.ipynb. Edit the cells there."""

import torch
from sklearn.linear_model import LogisticRegression

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler


def linear_probe(examples: Examples, inverse_penalty: float) -> Bottleneck:
    """A logistic regression on the standardised embeddings, with no concepts."""
    scaler = Scaler.of(examples.embeddings)
    d = examples.embeddings.shape[1]
    fitted = LogisticRegression(max_iter=1000)  # weighting the loss up weakens the penalty
    fitted.fit(scaler(examples.embeddings).numpy(), examples.classes.numpy(), inverse_penalty)
    h = Linear(torch.zeros(examples.class_count, d), torch.full((examples.class_count,), -1e4))
    h.bias[fitted.classes_] = 0
    rows = fitted.classes_[-len(fitted.coef_) :]  # two classes share one row of weights
    h.weight[rows] = torch.tensor(fitted.coef_).float()
    h.bias[rows] = torch.tensor(fitted.intercept_).float()
    return Bottleneck(Linear(torch.eye(d), torch.zeros(d)), scaler, h)
