"""CLIP's ResNet, arranged to give the same vectors with less work."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


class FirstTokenPool(nn.Module):
    """open_clip's attention pool works out all 50 tokens, and keeps the first.

    With one query, the projections of keys and values can apply once a head, not once a token.
    """

    def __init__(self, pool: Any) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, features: Tensor) -> Tensor:
        pool = self.pool
        tokens = features.flatten(2).mT
        tokens = torch.cat([tokens.mean(dim=1, keepdim=True), tokens], dim=1)
        tokens = tokens + pool.positional_embedding
        heads = (pool.num_heads, -1)
        query = pool.q_proj(tokens[:, 0]).unflatten(1, heads)  # [images, heads, width of a head]
        sought = torch.einsum("nhd,hdc->nhc", query, pool.k_proj.weight.unflatten(0, heads))
        mixed = (sought @ tokens.mT / query.shape[2] ** 0.5).softmax(dim=2) @ tokens
        values = torch.einsum("nhc,hdc->nhd", mixed, pool.v_proj.weight.unflatten(0, heads))
        pooled: Tensor = pool.c_proj(values.flatten(1) + pool.v_proj.bias)
        return pooled


def streamline(resnet: Any) -> None:
    """Also folds each batch norm into the convolution before it."""
    for parent in list(resnet.modules()):
        for (first, layer), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(layer, norm))
                setattr(parent, second, nn.Identity())
    resnet.to(memory_format=torch.channels_last)
    resnet.attnpool = FirstTokenPool(resnet.attnpool)
