"""The method takes NumPy arrays, tensors or lists wherever it takes numbers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ulcbm_lib.errors import InputError


def as_tensor(values: Any, dtype: torch.dtype) -> Tensor:
    return torch.as_tensor(values if isinstance(values, Tensor) else np.array(values)).to(dtype)


def as_labels(values: Any, allowed: tuple[int, ...] = (0, 1)) -> Tensor:
    """Booleans or numbers, as integers."""
    labels = as_tensor(values, torch.float32)
    if len(wrong := labels[~torch.isin(labels, labels.new_tensor(allowed))]):
        raise InputError(f"A label is {float(wrong[0]):g}. Give booleans, or one of {allowed}.")
    return labels.long()
