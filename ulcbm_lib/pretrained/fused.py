"""The transformer layer of SigLIP and OWL-ViT, rearranged for x86 processors.

It computes what transformers' layer does. oneDNN gets the weights in its own layout once, and
applies the activation and the residual sum while each block of a product is still in the cache.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

QUICK_GELU = 1.702  # quick_gelu(x) is swish(1.702 x) / 1.702, and the weights take both factors
ACTIVATIONS = {"gelu_pytorch_tanh": ("gelu", "tanh", 1), "quick_gelu": ("swish", "", QUICK_GELU)}


def fuse(tower: Any, dtype: torch.dtype) -> None:
    """Cast a tower that takes no attention mask, and fuse its layers where oneDNN can run them."""
    features = torch.cpu.get_capabilities()
    multiplies = features.get("avx512_bf16" if dtype == torch.bfloat16 else "avx2")
    if (
        next(tower.parameters()).is_cpu
        and torch.backends.mkldnn.is_available()
        and multiplies
        and tower.config.hidden_act in ACTIVATIONS
    ):
        layers = tower.encoder.layers
        for index, layer in enumerate(layers):
            layers[index] = FusedLayer(layer, tower.config.hidden_act, dtype)
    tower.to(dtype)


class _Packed:
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype), 1024)
        self.bias = bias.detach().to(dtype)

    def __call__(self, inputs: Tensor, activation: str = "none", form: str = "") -> Any:
        return torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, activation, [], form
        )

    def onto(self, residual: Tensor, inputs: Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise.binary(
            inputs, residual, self.weight, self.bias, "add"
        )


class FusedLayer(nn.Module):
    def __init__(self, layer: Any, activation: str, dtype: torch.dtype) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.before_attention, self.before_mlp = layer.layer_norm1, layer.layer_norm2
        self.heads, self.scale = attention.num_heads, attention.scale
        three = attention.q_proj, attention.k_proj, attention.v_proj
        self.project = _Packed(
            torch.cat([part.weight for part in three]),
            torch.cat([part.bias for part in three]),
            dtype,
        )
        self.mix = _Packed(attention.out_proj.weight, attention.out_proj.bias, dtype)
        self.activation, self.form, factor = ACTIVATIONS[activation]
        self.widen = _Packed(mlp.fc1.weight * factor, mlp.fc1.bias * factor, dtype)
        self.narrow = _Packed(mlp.fc2.weight / factor, mlp.fc2.bias, dtype)
        # Without AMX, torch's own attention multiplies bfloat16 no faster than float32.
        self.by_products = dtype == torch.bfloat16 and not torch.cpu.get_capabilities()["amx_bf16"]

    def forward(self, tokens: Tensor, *_: Any, **__: Any) -> Any:
        """[batch, tokens, width], in and out."""
        tokens = tokens.contiguous()
        projected = self.project(self.before_attention(tokens)).unflatten(2, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).contiguous()
        if self.by_products:
            # Softmax ignores the keys' mean, and without it the products lose less to rounding.
            key = key - key.mean(dim=2, keepdim=True)
            attended = (query.mul_(self.scale) @ key.mT).softmax(dim=-1) @ value
        else:
            attended = scaled_dot_product_attention(query, key, value, scale=self.scale)
        tokens = self.mix.onto(tokens, attended.transpose(1, 2).flatten(2))
        hidden = self.widen(self.before_mlp(tokens), self.activation, self.form)
        return self.narrow.onto(tokens, hidden)
