"""Plumbing for the notebooks' models: arrays, seeds, batches, and quick forms of operations."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.errors import InputError


def as_tensor(values: Any, dtype: torch.dtype) -> Tensor:
    return torch.as_tensor(values if isinstance(values, Tensor) else np.array(values)).to(dtype)


def as_labels(values: Any, allowed: tuple[int, ...] = (0, 1)) -> Tensor:
    """Booleans or numbers, as integers."""
    labels = as_tensor(values, torch.float32)
    if len(wrong := labels[~torch.isin(labels, labels.new_tensor(allowed))]):
        raise InputError(f"A label is {float(wrong[0]):g}. Give booleans, or one of {allowed}.")
    return labels.long()


@contextmanager
def seeded(*key: object) -> Iterator[None]:
    """Fix PyTorch's global generators for a `with` block, and put them back afterwards."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    devices = range(torch.accelerator.device_count() if gpu else 0)
    with torch.random.fork_rng(devices, device_type=gpu.type if gpu else "cuda"):
        # `torch.manual_seed` seeds every GPU too, and is slow where there is none.
        (torch if gpu else torch.default_generator).manual_seed(zlib.crc32(repr(key).encode()))
        yield


def waves(*shape: int) -> Tensor:
    """Like noise from -1 to 1, but the same on every machine."""
    return torch.arange(torch.Size(shape).numel()).double().square().sin().view(shape).float()


def precise(values: Tensor) -> Tensor:
    return (values if values.is_cuda else values.cpu()).double()  # Apple's GPUs have no doubles


@torch.no_grad()
def in_batches(model: nn.Module, work: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    device = next(model.eval().parameters()).device
    rows = zip(*(tensor.split(32) for tensor in tensors), strict=True)
    return torch.cat([work(*(part.to(device) for part in parts)).cpu() for parts in rows])


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, through oneDNN. On AMD's processors that is twice as fast as PyTorch's choice."""
    quick = inputs.is_cpu and torch.backends.mkldnn.is_available()
    if not (quick and inputs.numel() and weight.numel()) or torch.compiler.is_exporting():
        return F.linear(inputs, weight, bias)
    return F.linear(inputs.contiguous().to_mkldnn(), weight.contiguous(), bias).to_dense()


class QuickLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return product(inputs, self.weight, self.bias)


def binary_cross_entropy(logits: Tensor, labels: Tensor, odds: Tensor | None = None) -> Tensor:
    """PyTorch's, with `odds` as `pos_weight`, but without its slow `log1p`."""
    size = logits.abs()
    absent = (logits + size) / 2 - size.sigmoid().log()  # the loss of a label of 0
    if odds is None:
        return (absent - labels * logits).mean()
    return ((1 - labels) * absent + odds * labels * (absent - logits)).mean()


def dropout(inputs: Tensor, share: float) -> Tensor:
    """From one random byte a unit. On a processor, PyTorch's own costs more than a small trunk."""
    words = torch.empty(inputs.numel() // 8, dtype=torch.int64, device=inputs.device)
    kept = words.random_(-(2**63), None).view(torch.uint8) >= (dropped := round(256 * share))
    mask = kept.view(inputs.movedim(1, -1).shape).movedim(-1, 1).to(inputs.dtype)
    return inputs * (mask * (256 / (256 - dropped)))


def cover(pixels: Tensor, boxes: Tensor, shade: int) -> Tensor:
    """Paint a box on each of uint8 [images, 3, side, side]: its left, top, right and bottom."""
    left, top, right, bottom = boxes[:, :, None, None, None].unbind(dim=1)
    x = torch.arange(pixels.shape[-1])
    inside = (left <= x) & (x < right) & (top <= x[:, None]) & (x[:, None] < bottom)
    return pixels.masked_fill(inside.to(pixels.device), shade)


def random_crops(pixels: Tensor, side: int, least_area: float) -> Tensor:
    """Half of them are mirrored. torchvision crops one at a time, and would keep a GPU waiting."""
    area, shape, x, y, mirror = torch.rand(5, len(pixels))
    width, height = (least_area + (1 - least_area) * area) ** torch.stack([shape, 1 - shape])
    across = width * (mirror - 0.5).sign(), 0 * x, (1 - width) * (2 * x - 1)
    down = 0 * y, height, (1 - height) * (2 * y - 1)
    moves = torch.stack([*across, *down], dim=1).view(-1, 2, 3).to(pixels.device)
    grid = F.affine_grid(moves, [len(pixels), 3, side, side], align_corners=False)
    return F.grid_sample(pixels.float(), grid, padding_mode="border", align_corners=False)
