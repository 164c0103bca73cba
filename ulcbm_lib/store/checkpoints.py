"""Training that is stored between epochs, and continues from there."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from ulcbm_lib.store.files import Damaged, read_tensors, write_bytes, write_tensors
from ulcbm_lib.store.paths import cache_root

PAUSE = 30  # seconds between two writes; a short epoch is quicker than a write


def stored_epochs(
    kept: Path,
    tensors: Mapping[str, Tensor],
    optimiser: torch.optim.Optimizer,
    epochs: int,
    finished: Callable[[], bool],
) -> Iterator[int]:
    """Restore `tensors` and the optimiser, and yield the epochs that are left until `finished`.

    Training is stored in the cache under the name of `kept`, which gets a copy at the end.
    """
    path = cache_root() / "trained" / kept.name
    start = read_tensors(kept) if kept.exists() else {}
    with suppress(FileNotFoundError, Damaged):
        start = start or read_tensors(path)
    done = int(start.pop("epochs", 0))
    moments: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in start.items():
        name, _, field = key.partition(" ")
        if field:
            moments[int(name)][field] = int(value) if field == "step" else value
        else:
            tensors[name].copy_(value)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    if done and not moments:  # only a finished stage is stored without its optimiser
        done = epochs

    title = kept.stem.rpartition("-")[0]
    written = time.monotonic()
    for epoch in tqdm(range(done, epochs), title, epochs, False, initial=done, position=0, delay=1):
        yield epoch
        last = epoch + 1 == epochs or finished()
        if not last and time.monotonic() - written < PAUSE:
            continue
        state = {**tensors, "epochs": torch.tensor(epoch + 1)}
        if not last:
            for index, moment in optimiser.state_dict()["state"].items():
                state |= {f"{index} {field}": torch.as_tensor(moment[field]) for field in moment}
        write_tensors(path, state)
        written = time.monotonic()
        if last:
            break
    if not kept.exists():
        write_bytes(kept, path.read_bytes())
