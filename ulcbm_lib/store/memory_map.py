"""Tensors that may be larger than memory."""

import tempfile
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from ulcbm_lib.store.paths import cache_root


def on_disk(batches: Iterable[Tensor]) -> Tensor:
    """Join batches [n, channels, height, width] in a nameless file of the cache's folder.

    The system reads its pages as they are used, drops them when memory is short, and deletes the
    file with the tensor.
    """
    cache_root().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_root()) as file:
        for batch in batches:
            last = batch.permute(0, 2, 3, 1).cpu().contiguous()  # as convolutions read it fastest
            file.write(last.view(torch.uint8).numpy().data)
        file.flush()
        mapped = torch.from_numpy(np.memmap(file, mode="r+"))
    return mapped.view(last.dtype).view(-1, *last.shape[1:]).permute(0, 3, 1, 2)


def rows_of(joined: Tensor, images: Tensor) -> Tensor:
    """`joined[images]`, copied an image at a time and not a number at a time."""
    return joined.permute(0, 2, 3, 1).index_select(0, images).permute(0, 3, 1, 2)
