"""Settings that stored runs and profiles may hold, and that this release no longer has."""

import sys
from collections.abc import Mapping
from typing import Any

from ulcbm_lib.errors import InputError

# Format 1 stored these. Each is now a constant of a cell, with this value and in this notebook.
IN_CELLS = {
    "augmentation.windows": ([0.25, 0.15], "WINDOWS in 04_augmentation"),
    "baselines.labo_per_class": (50, "SENTENCES in 05_training"),
    "training.beta": (0.99, "BETA in 05_training"),
}


def upgraded(stored: Mapping[str, Any], for_located: bool) -> dict[str, Any]:
    """A profile's values without those settings. It says which of them had changed the labels."""
    values = dict(stored)
    for key, (usual, constant) in IN_CELLS.items():
        if values.pop(key, usual) != usual:
            raise InputError(f"{key} is no setting. Remove it, and edit {constant}.ipynb instead.")
    gone = {"scorer": "verified", "appendix": "audit"}
    if not for_located:
        gone |= {"control": "false_presence", "checked": values.get("checked") or "any"}
    for key in [key for key in gone if values.get(key) == gone[key]]:
        value = values.pop(key)
        if not for_located:
            said = f"The notebooks no longer have {key}={value}, and use the paper's labels."
            print(said, file=sys.stderr)
    values.pop("scorer", None)
    values.pop("training.folds", None)
    return values
