"""The last step of a run on a user's images: write the model, its tables and its report."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ulcbm_lib.app import report
from ulcbm_lib.app.reading import Inputs
from ulcbm_lib.app.results import Results
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.folder.manifest import write_manifest
from ulcbm_lib.method.located.detection import nouns_of
from ulcbm_lib.store.files import write_json, write_table, write_tensors
from ulcbm_lib.store.paths import CROPS, MODEL, PREDICTIONS, SPLIT, TRAINING, VERDICTS


def write_results(inputs: Inputs, results: Results, seconds: float, work: Path) -> None:
    folder = work / inputs.dataset.name
    write_tensors(folder / MODEL, results.tensors)
    crops = {key: torch.tensor(np.array(image)) for key, image in results.crops.items()}
    write_tensors(folder / CROPS, crops)
    write_json(folder / SPLIT, {"sides": dict(inputs.dataset.splits)})
    write_table(results.tested, folder / PREDICTIONS)
    write_table(results.training, folder / TRAINING)
    write_table(results.outcomes, folder / VERDICTS)
    write_table(_accuracy(inputs, results), work / "figures" / "accuracy.csv")
    report.write(inputs, results, work)

    models = {"patches": inputs.backbones.dino.identity()}
    if nouns_of(inputs.task):
        models["detector"] = inputs.backbones.detector.identity
    record = {
        "fingerprint": inputs.dataset.fingerprint(),
        "models": models,
        "seconds": {"located": round(seconds)},
    }
    write_manifest(inputs.settings, {inputs.dataset.name: record}, work)


def write_for_review(inputs: Inputs, found: dict[str, str], out: Path) -> None:
    """The copy of the lists, and the sheet. One that a person has edited is theirs, and stays."""
    dataset = inputs.dataset
    files = ReviewFiles(out)
    if found or any(inputs.lists.pools.values()):
        lists = inputs.lists
        files.write_pools(lists.pools, lists.source, found, inputs.archive.run_id, lists.copied)
    if inputs.sheet:
        files.write_sheet(inputs.sheet, dataset, inputs.lists.pools)
    if checked := inputs.annotations.checked_images:
        files.note([dataset.train.pictures[image] for image in checked], dataset)


def _accuracy(inputs: Inputs, results: Results) -> pd.DataFrame:
    dataset = inputs.dataset
    subset = (
        f"{len(dataset.class_names)} classes, {len(dataset.train):,} training and "
        f"{len(dataset.test):,} test images, concepts from {inputs.lists.source}"
    )
    return pd.DataFrame(
        {
            "dataset": dataset.name,
            "method": method,
            "trial": 0,
            "accuracy": score.accuracy,
            "worst_class_accuracy": score.worst.accuracy,
            "low": score.low,
            "high": score.high,
            "subset": subset,
            "models": f"Encoder: {inputs.backbones.dino.title}.",
        }
        for method, score in (("located", results.score), ("linear-probe", results.probe_score))
    )
