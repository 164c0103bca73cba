"""What the models gave on CUB's first 50 classes. It has no pixels and no phrases.

`python -m tools.birds` makes the file.
"""

import json
from functools import cache, partial
from pathlib import Path
from typing import Any

from PIL import Image
from safetensors import safe_open

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.spec import DatasetSpec, Source

FILE = Path(__file__).with_suffix(".safetensors")


@cache
def about(path: Path) -> dict[str, Any]:
    """All that the file holds beside its tensors."""
    with safe_open(path, "numpy") as file:
        found: dict[str, Any] = json.loads(file.get_tensor("about").tobytes())
    return found


def proposals_of(path: Path) -> Path:
    """The second file, with the scores of each training image's best proposals."""
    return path.with_stem(f"{path.stem}_proposals")


def load(source: Source) -> Dataset:
    """Each picture is a grey field."""
    held = about(FILE)
    grey = partial(Image.new, "RGB", (400, 300), "#DDDDDD")
    train, test = (
        Split([Picture(name, digest, grey) for name, digest, _ in rows], [row[2] for row in rows])
        for rows in (held["train"], held["test"])
    )
    return Dataset("birds", held["class_names"], train, test, origin=" of CUB, as stored numbers")


SPEC = DatasetSpec("Birds", load, vlg_balance=0, stored=FILE)
