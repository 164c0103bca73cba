"""Where things are kept: the cache, and the files of a run's folder that a person opens."""

import os
from pathlib import Path

import platformdirs

from ulcbm_lib.errors import InputError

REPORT, CONCEPTS, SHEET = "report.html", "concepts.yaml", "to_check.csv"
SETTINGS, MANIFEST, UNFINISHED = "settings.yaml", "manifest.json", "run-in-progress"
# In a data set's folder:
MODEL, PREDICTIONS, SPLIT = "model.safetensors", "predictions.csv", "split.json"


def cache_root() -> Path:
    return (
        Path(os.environ.get("ULCBM_CACHE") or platformdirs.user_cache_dir("ulcbm"))
        .expanduser()
        .resolve()
    )


def find_model(run: Path) -> Path:
    found = [*run.glob(MODEL)] or sorted(run.glob(f"*/{MODEL}"))
    if not found:
        raise InputError(f"{run} holds no model. Give the --out folder of a finished run.")
    if len(found) > 1:
        folders = ", ".join(str(path.parent) for path in found)
        raise InputError(f"{run} holds {len(found)} models. Give one of {folders}.")
    return found[0]
