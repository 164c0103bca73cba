"""Taking a model over what the cache lacks, in this process or on Ray."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ulcbm_lib.pretrained.cluster import Cluster, Rows, joined, on_ray
from ulcbm_lib.store.cache import SHARD

T = TypeVar("T")
R = TypeVar("R", bound=Sized)
DECODERS = min(8, os.cpu_count() or 1)
AT_ONCE = 4  # batches in a model, each of which holds its pictures in memory


class Picture(Protocol):
    @property
    def digest(self) -> str: ...

    @property
    def open(self) -> Callable[[], Image.Image]: ...


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _ahead(started: Iterator[T], count: int) -> Iterator[T]:
    """The same items, with `count` more taken than the caller has seen."""
    waiting = deque(islice(started, count))
    while waiting:
        waiting.extend(islice(started, 1))
        yield waiting.popleft()


def decoded(
    items: Sequence[tuple[Picture, T]], size: int
) -> Iterator[tuple[list[Image.Image], list[T]]]:
    """Batches of open pictures, with what came beside each.

    While the caller works on one, the next is decoded, or as many as keep the decoders busy.
    """
    with ThreadPoolExecutor(DECODERS) as threads:
        started = (
            [(threads.submit(picture.open), other) for picture, other in batch]
            for batch in chunks(items, size)
        )
        for batch in _ahead(started, max(1, DECODERS // size)):
            yield [image.result() for image, _ in batch], [other for _, other in batch]


def in_threads(
    read: Callable[[T], R], batches: Iterable[T], device: torch.device
) -> Iterator[tuple[T, R]]:
    """Each batch with its rows, in order. A processor's cores are shared out among the batches.

    That is faster than sharing out each small operation. Loading a model is not safe beside other
    work, so batches go singly until one has given rows.
    """
    batches = iter(batches)
    cores = torch.get_num_threads()
    each = math.ceil(cores / AT_ONCE) if device.type == "cpu" else cores
    workers = cores // each
    for batch in batches:
        yield batch, (rows := read(batch))
        if len(rows) and workers > 1:
            break
    torch.set_num_threads(each)  # also for the caller, whose idle threads would spin
    try:
        with ThreadPoolExecutor(workers) as threads:
            started = ((batch, threads.submit(read, batch)) for batch in batches)
            for batch, future in _ahead(started, workers):
                yield batch, future.result()
    finally:
        torch.set_num_threads(cores)


def fill(
    store: Callable[..., None],
    work: Sequence[tuple[list[str], Any]],
    step: Callable[[Sequence[Any]], Iterable[Rows]],
    title: str,
    cluster: Cluster | None = None,
) -> None:
    """`work` pairs each item with its keys, and `step` yields each item's rows, one for each key.

    Without a `cluster` it runs in this process.
    """
    if not work:
        return
    items = [item for _, item in work]
    shards = chunks(work, SHARD)
    bar = partial(tqdm, total=len(work), desc=title, mininterval=1, leave=False, position=0)

    def keep(number: int, rows: list[Tensor]) -> None:
        store([key for keys, _ in shards[number] for key in keys], *rows)

    if cluster:
        with bar() as progress:
            for number, rows in on_ray(step, chunks(items, SHARD), cluster):
                keep(number, rows)
                progress.update(len(shards[number]))
    else:
        # Closed even after an error, so that `in_threads` gives the cores back.
        with closing(rows for rows in step(items)) as made, bar(made) as progress:
            found = iter(progress)
            for number, shard in enumerate(shards):
                keep(number, joined(islice(found, len(shard))))
