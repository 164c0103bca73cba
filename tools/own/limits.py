"""python -m tools.own.limits: the memory that training `located` takes at the stated limits.

The models' outputs are generated, and such that every part is found. Each case runs under a cap of
8 GB. The optimisers stop after a few steps, by when they hold all that they will.
"""

import resource
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from string import ascii_lowercase
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch
from torch import Tensor

from tools.own.birds import TABLES
from ulcbm_lib.data import limits
from ulcbm_lib.method.fitting import fit
from ulcbm_lib.method.located import classes as class_layer
from ulcbm_lib.method.located import losses, readers
from ulcbm_lib.method.located.cells import GRID, PIXELS
from ulcbm_lib.method.located.classes import minimise
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.training import train_located
from ulcbm_lib.store.files import write_table

CAP, STEPS, BATCH = 8 * 10**9, 3, 64


class Generated:
    def __init__(self, images: int) -> None:
        self.sample_keys = torch.randperm(images)
        self._patches = torch.rand(BATCH, 1 + GRID**2, 384 + PIXELS).half()
        self._proposals = torch.cat([torch.rand(BATCH, 144, 4), 9 * torch.randn(BATCH, 144, 32)], 2)
        self._proposals[..., :4] = self._proposals[..., :4].sort().values

    def patches(self, images: Tensor) -> Iterator[Tensor]:
        return (self._patches[batch % BATCH] for batch in images.split(BATCH))

    def altered(self, changes: Sequence[Any]) -> Iterator[Tensor]:
        return self.patches(torch.arange(len(changes)))

    def proposals(self, images: Tensor) -> Iterator[Tensor]:
        return (self._proposals[batch % BATCH] for batch in images.split(BATCH))

    def texts(self, nouns: Sequence[str]) -> Tensor:
        return torch.randn(len(nouns), 32).div(32**0.5)


def gigabytes(classes: int, concepts: int, images: int, detector: bool) -> float:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    torch.manual_seed(0)
    names = [f"red {''.join(word)}o" for word in product(ascii_lowercase, repeat=3)][:concepts]
    listed = (torch.arange(concepts) - torch.arange(classes)[:, None]) % min(classes, 20) == 0
    answers = listed[torch.arange(images) % classes].to(torch.int8)
    answers.masked_fill_(torch.tensor(detector), -1)
    briefly = partial(minimise, steps=STEPS)
    with (
        patch.object(class_layer, "minimise", briefly),
        patch.object(readers, "minimise", briefly),
        patch.object(losses, "fit", lambda how, loss, batches: fit(how, loss, batches[:STEPS])),
    ):
        task = Task(torch.arange(images) % classes, names, listed & detector, answers)
        train_located(Generated(images), task, Config())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 10**9


if __name__ == "__main__":
    most = limits.CLASSES + limits.CONCEPTS
    few_classes, few_concepts = (limits.LISTS // n for n in (limits.CONCEPTS, limits.CLASSES))
    cases = [
        (few_classes, limits.CONCEPTS, 5 * few_classes, True),
        (limits.CLASSES, few_concepts, 5 * limits.CLASSES, True),
        (limits.CLASSES, limits.CONCEPTS, limits.CELLS // most, False),
    ]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [(*case, pool.submit(gigabytes, *case).result()) for case in cases]
    columns = ["classes", "concepts", "images", "detector", "gigabytes"]
    write_table(pd.DataFrame(rows, columns=columns), TABLES / "limits.csv")
