"""Scoring anyone's concepts by the papers' measures: arrays in, and a table out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from ulcbm_lib.data.names import concept_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.bottleneck import Examples, Linear
from ulcbm_lib.method.concept_truth import aucs
from ulcbm_lib.method.evaluation import Evaluation, at_each_nec
from ulcbm_lib.method.intervals import RESAMPLES, intervals, leads
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.sparsity import SparsePath
from ulcbm_lib.method.splits import draw_splits
from ulcbm_lib.run.reference import BASELINES, NECS, Reference
from ulcbm_lib.tensors import as_tensor

Integers = NDArray[np.int64]
COLUMNS = ["method", "measure", "nec", "rival", "mean", "low", "high"]


@dataclass(frozen=True, eq=False, repr=False)
class Arrays:
    """A data set. `train`, `validation` and `test` hold row numbers of `embeddings`."""

    name: str
    images: list[str]  # their names
    embeddings: NDArray[np.float32]  # [images, dimensions], of length 1
    classes: Integers  # [images]
    class_names: list[str]
    concepts: list[str]
    texts: NDArray[np.float32]  # [concepts, dimensions]
    pools: NDArray[np.bool_]  # [classes, concepts]
    train: Integers  # [trials, n]
    validation: Integers  # [trials, m]
    test: Integers
    labelled_concepts: list[str]  # that people answered for, in each test image
    reference: Reference = field(compare=False)

    def embed(self, phrases: Sequence[str]) -> NDArray[np.float32]:
        """Phrases of your own, through the same encoder."""
        return self.reference.texts(phrases).numpy()

    def __repr__(self) -> str:
        sizes = f"{len(self.images):,} images, {len(self.concepts):,} concepts"
        return f"<{self.name}: {sizes}, {len(self.train)} trials>"


def load(name: str, data: str | PathLike[str] | None = None) -> Arrays:
    """A data set's embeddings, classes and pools, and each trial's split, as NumPy arrays."""
    reference = Reference(name, Path(data).expanduser() if data else None)
    dataset = reference.dataset
    settings = reference.settings
    splits = dataset.train, dataset.extra, dataset.test
    pooled = reference.candidates()
    trials = settings.trained_trials(name)
    train, validation = draw_splits(
        len(dataset.train), settings.calibration_share, settings.seed, trials
    )
    extra = len(dataset.train) + torch.arange(len(dataset.extra))
    return Arrays(
        name,
        images=[picture.name for split in splits for picture in split.pictures],
        embeddings=torch.cat([reference.embed(split) for split in splits]).numpy(),
        classes=np.array([label for split in splits for label in split.classes], np.int64),
        class_names=list(dataset.class_names),
        concepts=list(pooled.concepts),
        texts=pooled.texts.numpy(),
        pools=Pools.of(pooled.texts, pooled.members).mask.numpy(),
        train=torch.cat([train, extra.expand(trials, -1)], dim=1).numpy(),
        validation=validation.numpy(),
        test=len(dataset.train) + len(dataset.extra) + np.arange(len(dataset.test)),
        labelled_concepts=list(reference.truth.concepts) if reference.truth else [],
        reference=reference,
    )


def score(dataset: Arrays, predictions: Any, baselines: bool = True) -> pd.DataFrame:
    """The papers' measures of concept scores, and the leads over our baselines, with intervals.

    `predictions` has a row for each image and a column for each concept. Give a list of such
    tables if they depend on the trial, and a dictionary of those to score several methods.
    """
    if not isinstance(dataset, Arrays):
        raise InputError("score takes a data set first. Give it what bench.load returned.")
    methods = predictions if isinstance(predictions, Mapping) else {"yours": predictions}
    if not methods:
        raise InputError("There is no method to score. Give its concept scores.")
    if baselines and (taken := set(methods) & set(BASELINES)):
        raise InputError(f"{min(taken)} is one of our baselines. Give your method another name.")
    checked = {name: _each_trial(name, given, dataset) for name, given in methods.items()}

    scorer = _Scorer(dataset)
    ours = pd.DataFrame(
        {"method": name, "trial": trial, **row}
        for name, trials in checked.items()
        for trial, scores in enumerate(trials)
        for row in scorer.rows(scores, trial)
    )
    ours = _with_mean_accuracy(ours)
    rivals = [_with_mean_accuracy(dataset.reference.baselines())] if baselines else []
    ahead = leads(pd.concat([ours, *rivals]), list(methods)).rename(columns={"lead": "mean"})
    table = pd.concat([intervals(ours).assign(rival=""), ahead], ignore_index=True).reindex(
        columns=COLUMNS
    )
    return table


@dataclass(frozen=True)
class _Scores:
    values: Tensor  # [images, concepts]
    concepts: list[str] | None  # None if nobody has named them


def _each_trial(method: str, given: Any, dataset: Arrays) -> list[_Scores]:
    trials = len(dataset.train)
    listed = isinstance(given, list | tuple) and len(given) > 0 and np.ndim(given[0]) == 2
    if not (listed or getattr(given, "ndim", None) == 3):
        return [_checked(method, given, dataset)] * trials
    if len(given) != trials:
        raise InputError(
            f"{method} has scores for {len(given)} trials, and {dataset.name} has {trials}. Give "
            "one table for each row of train."
        )
    return [_checked(method, table, dataset) for table in given]


def _checked(method: str, table: Any, dataset: Arrays) -> _Scores:
    """A DataFrame may name its images and concepts. Otherwise they are in the data set's order."""
    concepts = None
    if isinstance(table, pd.DataFrame):
        table = _in_order(method, table, dataset.images)
        if all(isinstance(name, str) for name in table.columns):
            concepts = list(table.columns)
    try:
        values = as_tensor(table, torch.float32).detach().cpu()
    except (TypeError, ValueError):
        raise InputError(f"The scores of {method} are not all numbers. Give only those.") from None
    if values.ndim != 2 or len(values) != len(dataset.images) or not values.shape[1]:
        raise InputError(
            f"The scores of {method} have the shape {tuple(values.shape)}. Give a row for each of "
            f"the {len(dataset.images):,} images, training and test, and a column for each concept."
        )
    if not values.isfinite().all():
        raise InputError(f"Some scores of {method} are NaN or infinite. Replace them.")
    if concepts is None and values.shape[1] == len(dataset.concepts):
        concepts = dataset.concepts
    return _Scores(values, concepts)


def _in_order(method: str, table: pd.DataFrame, images: list[str]) -> pd.DataFrame:
    if table.index.is_unique and set(table.index) == set(images):
        return table.loc[images]
    if table.index.is_unique and set(table.index) == set(range(len(table))):
        return table.sort_index()
    raise InputError(
        f"The rows of {method} are labelled neither by the data set's images nor by their numbers. "
        "Give it one of those as its index."
    )


class _Scorer:
    def __init__(self, dataset: Arrays) -> None:
        self.dataset = dataset
        settings = dataset.reference.settings
        test = Examples(dataset.embeddings, dataset.classes)[dataset.test]
        pools = Pools.of(dataset.texts, [np.flatnonzero(pool).tolist() for pool in dataset.pools])
        levels = settings.alpha.model_dump(exclude={"false_presence"})
        self.evaluation = Evaluation(test, pools, levels, settings.seed)

    def rows(self, scores: _Scores, trial: int) -> list[dict[str, Any]]:
        """A class layer learns from the scores of the trial's training images."""
        count = scores.values.shape[1]
        unchanged = Linear(torch.eye(count), torch.zeros(count))
        train = Examples(scores.values, self.dataset.classes)[self.dataset.train[trial]]
        tested = scores.values[self.dataset.test]
        texts = self._texts(scores.concepts) if scores.concepts else None
        _, rows = at_each_nec(SparsePath(unchanged, train), tested, texts, self.evaluation, NECS)
        return rows + self._truth(tested, scores.concepts or [])

    def _texts(self, concepts: list[str]) -> Tensor:
        texts = dict(zip(self.dataset.concepts, self.dataset.texts, strict=True))
        if others := [name for name in concepts if name not in texts]:
            texts |= zip(others, self.dataset.embed(others), strict=True)
        return torch.tensor(np.array([texts[name] for name in concepts]))

    def _truth(self, tested: Tensor, concepts: list[str]) -> list[dict[str, Any]]:
        """Of the concepts that people answered for. These are not resampled."""
        labelled = self.dataset.labelled_concepts
        names = list(map(concept_text, concepts))
        ours = [column for column, name in enumerate(names) if name in labelled]
        if not ours:
            return []
        known = self.dataset.reference.known[:, [labelled.index(names[column]) for column in ours]]
        found = aucs(tested[:, ours], known, self.evaluation.test.classes)
        return [
            {"measure": measure, "nec": None, "resampled": [value] * (1 + RESAMPLES)}
            for measure, value in found.items()
        ]


def _with_mean_accuracy(scored: pd.DataFrame) -> pd.DataFrame:
    """The mean over the NECs comes first, and our own second kind of CCA is left out."""
    means = []
    for (method, trial), rows in scored.query("measure == 'accuracy'").groupby(["method", "trial"]):
        resampled = np.mean(list(rows["resampled"]), axis=0).tolist()
        means.append((method, trial, "mean_accuracy", np.nan, resampled))
    first = pd.DataFrame(means, columns=["method", "trial", "measure", "nec", "resampled"])
    return pd.concat([first, scored.query("measure != 'cca_of_terms'")])
