"""Settings that stored runs and profiles may hold, and that this release no longer has."""

import sys
from collections.abc import Collection, Mapping
from typing import Any

from ulcbm_lib.errors import InputError

# Format 1 stored these. Each is now a constant of a cell, with this value and in this notebook.
IN_CELLS = {
    "augmentation.windows": ([0.25, 0.15], "WINDOWS in 04_augmentation"),
    "baselines.labo_per_class": (50, "SENTENCES in 05_training"),
    "training.beta": (0.99, "BETA in 05_training"),
}
INSTEAD = (
    "To judge concepts against people's labels, use --set papers=located. To bound the false ones, "
    "use ulcbm run --images DIR --checked SHEET."
)


def upgraded(values: Mapping[str, Any], typed: Collection[str]) -> dict[str, Any]:
    """A stored file always opens. A key that was `typed` for this run must not be passed over."""
    values = dict(values)
    for key, (usual, constant) in IN_CELLS.items():
        if values.pop(key, usual) != usual:
            raise InputError(f"{key} is no setting. Remove it, and edit {constant}.ipynb instead.")
    if values.pop("training.folds", None) and "training.folds" in typed:
        print("training.folds has no effect: the calibration images validate.", file=sys.stderr)
    gone = {"scorer": "verified", "appendix": "audit", "control": "false_presence"}
    gone |= {"checked": values.get("checked") or "any"}
    if located := values.get("images") and values["papers"] == "located":
        del gone["control"], gone["checked"]
    for key in [key for key in gone if values.get(key) == gone[key]]:
        message = (
            f"The notebooks no longer have {key}={values.pop(key)}, and use the paper's labels."
        )
        if not located and key in typed:
            raise InputError(f"{message} {INSTEAD}")
        if not located:
            print(message, file=sys.stderr)
    values.pop("scorer", None)
    return values
