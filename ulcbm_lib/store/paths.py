"""Where things are kept: the cache, and the files of a run's folder that a person opens."""

import os
from pathlib import Path

import platformdirs

REPORT, CONCEPTS, SHEET = "report.html", "concepts.yaml", "to_check.csv"
LABELS, ARCHIVE = "labels.csv", "found_concepts.safetensors"
SETTINGS, MANIFEST = "settings.yaml", "manifest.json"
# The folders for a command that is still at work, and for notebooks beside a finished run.
UNFINISHED, BY_HAND = "run-in-progress", "by-hand"
# In a data set's folder:
MODEL, PREDICTIONS, SPLIT = "model.safetensors", "predictions.csv", "split.json"
VERDICTS, TRAINING, CROPS = "concepts.csv", "training.csv", "crops.safetensors"
CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__", "icon\r"}
HANDOUTS = Path("own", "handouts.json")
PACKAGE = Path(__file__).parents[1]
# A wheel holds the notebooks inside the package, and a clone beside it.
NOTEBOOKS = (PACKAGE if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent) / "notebooks"


def cache_root() -> Path:
    chosen = os.environ.get("ULCBM_CACHE") or platformdirs.user_cache_dir("ulcbm")
    return Path(chosen).expanduser().resolve()
