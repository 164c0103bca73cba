"""The control with no concepts at all."""

import torch
from sklearn.linear_model import LogisticRegression

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler


def linear_probe(examples: Examples, inverse_penalty: float) -> Bottleneck:
    """Logistic regression on the standardised embedding. g is the identity."""
    dimensions = examples.embeddings.shape[1]
    scaler = Scaler.of(examples.embeddings)
    fitted = LogisticRegression(C=inverse_penalty, max_iter=1000)
    fitted.fit(scaler(examples.embeddings).numpy(), examples.classes.numpy())
    # A class with no training image is never predicted. Two classes share one row of weights.
    weight = torch.zeros(examples.class_count, dimensions)
    bias = torch.full((examples.class_count,), -1e4)
    seen = torch.tensor(fitted.classes_)
    bias[seen] = 0
    rows = seen[-len(fitted.coef_) :]
    weight[rows], bias[rows] = (
        torch.tensor(fitted.coef_).float(),
        torch.tensor(fitted.intercept_).float(),
    )
    return Bottleneck(
        Linear(torch.eye(dimensions), torch.zeros(dimensions)), scaler, Linear(weight, bias)
    )
