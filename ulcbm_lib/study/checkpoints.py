"""Training that is stored between epochs, and continues from there."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from ulcbm_lib.files import Damaged, read_tensors, write_bytes, write_tensors
from ulcbm_lib.places import cache_root

PAUSE = 30  # seconds between two writes; a short epoch is quicker than a write
# The keys of notebook 06's five models, and those that format 3 stored the same models under.
FORMAT_3_KEYS = {
    "6644c85533d5e96830400078953b7458": "98723852a17f33f7c45c1a3eb20252f1",
    "b67a6c5c30e64342ee2847515d00676e": "c4801ec5c82698a4336e89a9f5001ebf",
    "d9625ee43d772228a7a384436d546af3": "b47b3f490df25be42e720de92eca7db1",
    "95bf5ac1ade11c1f7fd6b484291adee5": "cfc3d93509b703cf2cf76892099e190c",
    "96ff2f12a739e0baaa2f1cee2dcff5d6": "f29f53c4b58d911bbb154957023eeea5",
}


def stored_epochs(
    kept: Path, tensors: Mapping[str, Tensor], optimiser: torch.optim.Optimizer, epochs: int
) -> Iterator[int]:
    """Restore `tensors` and the optimiser, and yield the epochs that are left.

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

    title, written = kept.stem.rpartition("-")[0], time.monotonic()
    for epoch in tqdm(range(done, epochs), title, epochs, False, initial=done, position=0, delay=1):
        yield epoch
        if epoch + 1 < epochs and time.monotonic() - written < PAUSE:
            continue
        state = {**tensors, "epochs": torch.tensor(epoch + 1)}
        if epoch + 1 < epochs:  # a finished stage needs no optimiser
            for index, moment in optimiser.state_dict()["state"].items():
                state |= {f"{index} {field}": torch.as_tensor(moment[field]) for field in moment}
        write_tensors(path, state)
        written = time.monotonic()
    if not kept.exists():
        write_bytes(kept, path.read_bytes())


def of_format_1(folder: Path, method: str, trial: int, stage: str) -> Path | None:
    """The file that notebook 06 stored in format 1, whose keys today's code cannot make.

    All methods of a trial shared a key, and no other notebook trained `probcbm-deterministic`.
    """
    marks = folder.glob(f"probcbm-deterministic-{trial}-{stage}-{'?' * 12}.safetensors")
    newest = max(marks, key=lambda path: path.stat().st_mtime, default=None)
    found = newest and newest.with_name(newest.name.replace("probcbm-deterministic", method))
    return found if found and found.exists() else None
