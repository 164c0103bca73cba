"""ULCBM's layers as named tensors, and a model's description as one more."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor


def layers_of(model: Any) -> dict[str, Tensor]:
    """Of a `Bottleneck`."""
    parts = asdict(model).items()
    return {f"{part}_{name}": tensor for part, held in parts for name, tensor in held.items()}


def bottleneck_of(layers: Mapping[str, Tensor]) -> Any:
    from ulcbm_lib.method.bottleneck import Bottleneck, Linear, Scaler  # as the cells are now

    return Bottleneck(
        Linear(layers["g_weight"], layers["g_bias"]),
        Scaler(layers["scaler_mean"], layers["scaler_spread"]),
        Linear(layers["h_weight"], layers["h_bias"]),
    )


def json_tensor(about: object) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(about).encode()), dtype=torch.uint8)
