"""The values that the papers print, which the figures mark beside ours.

They are from ULCBM's and ProbCBM's papers. Those at NEC 5 are from VLG-CBM, and the probe's from
Label-free CBM. ULCBM's and VLG-CBM's are for CLIP RN50, and ProbCBM's for 224 px.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

CLASSES = {"CIFAR-10": 10, "CIFAR-100": 100, "CUB": 200}
PUBLISHED: Mapping[tuple[str, str], Mapping[str, float]] = {
    ("CIFAR-10", "dis_per_box"): {"ulcbm": 0.68, "vlg-cbm-published": 0.99, "labo": 0.88},
    ("CIFAR-10", "accuracy"): {"linear-probe": 0.888},
    ("CIFAR-100", "accuracy"): {"linear-probe": 0.701},
    ("CUB", "accuracy"): {"ulcbm": 0.755, "vlg-cbm": 0.744, "labo": 0.634},
    ("CUB", "worst_class_accuracy"): {
        "ulcbm": 0.25,
        "ulcbm-no-aug": 0.2,
        "vlg-cbm": 0.2,
        "labo": 0.167,
    },
    ("CIFAR-10", "accuracy at NEC 5"): {
        "vlg-cbm": 0.8855,
        "labo": 0.7869,
        "random-concepts": 0.6755,
    },
    ("CIFAR-100", "accuracy at NEC 5"): {
        "vlg-cbm": 0.6573,
        "labo": 0.4482,
        "random-concepts": 0.2952,
    },
    ("CUB", "accuracy at NEC 5"): {"vlg-cbm": 0.6038, "labo": 0.4197, "label-free-cbm": 0.3135},
    ("CUB", "cca at NEC 10"): {"ulcbm": 0.75, "vlg-cbm": 0.67, "labo": 0.69},
    ("CUB", "concept_accuracy"): {"probcbm": 0.949, "cbm": 0.95},
    ("CUB", "class_accuracy"): {"probcbm": 0.68, "cbm": 0.67},
}
STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 11,
    "linestyle": "",
    "color": "white",
    "markeredgecolor": "black",
    "markeredgewidth": 0.8,
    "zorder": 30,
    "label": "Published",
}


def published(rows: pd.DataFrame, measure: str) -> dict[str, float]:
    """For the methods in one data set's `rows`. Some of its classes have no published values."""
    dataset, subset = rows[["dataset", "subset"]].iloc[0]
    if not subset.startswith(f"{CLASSES.get(dataset)} classes"):
        return {}
    methods = set(rows["method"])
    return {k: value for k, value in PUBLISHED.get((dataset, measure), {}).items() if k in methods}
