"""`ulcbm evaluate`: scoring a finished run on a folder of classes."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from ulcbm_lib.app.classifier import Classifier
from ulcbm_lib.app.photo_order import endings_of, ranks_in
from ulcbm_lib.app.prediction import Prediction
from ulcbm_lib.app.scores import score
from ulcbm_lib.data.images import mark_of
from ulcbm_lib.data.matching import matcher
from ulcbm_lib.data.own.copies import HASH_SIDE, Thumbnail, is_among
from ulcbm_lib.data.own.finder import ImageFinder, KnownImage
from ulcbm_lib.data.own.image_table import layout_of
from ulcbm_lib.data.own.labels import Answers, Boxes, joined, read_labels
from ulcbm_lib.data.own.layout import Layout
from ulcbm_lib.data.own.photos import check_header
from ulcbm_lib.data.own.sources import Embedded
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.concept_truth import points
from ulcbm_lib.store.paths import PREDICTIONS


def evaluate(run: Path, folder: Path, labelled: Sequence[Path], as_json: bool) -> None:
    classifier = Classifier(run)
    layout, files = _files(folder, classifier.class_names)
    images, calibrated = _read(layout, files, classifier)
    if not images:
        raise InputError(f"{folder} holds no image that can be read. Add some.")
    find = ImageFinder(images, layout.root)
    labels = [read_labels(file, find) for file in labelled]
    answers, boxes = joined(labels)
    if labels and {concept for _, concept in answers}.isdisjoint(classifier.concepts):
        raise InputError(
            f"{labelled[0]} has none of the model's concepts, such as {classifier.concepts[0]!r}. "
            "Name its columns after them."
        )
    predictions = []
    concepts = []
    hits: list[bool] = []
    for number, embedded in enumerate(classifier.embed_all([str(one.path) for one in images])):
        if isinstance(embedded, InputError):
            raise embedded
        found = classifier.explain(embedded)
        concepts.append({c.name: c.probability for c in found.concepts} if labels else {})
        hits += _hits(number, embedded, found, boxes)
        predictions.append(replace(found, concepts=[], probabilities={}))
    aucs = _aucs(answers, pd.DataFrame(concepts)) if labels else {}
    for file in (file for file in labels if file.remarks):
        print(f"{file.path.name}:{file.remarks}", file=sys.stderr)

    truths = [image.class_name for image in images]
    covered = [
        truths[number] in found.class_set
        for number, found in enumerate(predictions)
        if number not in calibrated
    ]
    more = {"coverage": mean(map(float, covered)) if covered else None}
    if labels:
        more["concept_auc"] = mean(aucs.values()) if aucs else None
    if boxes:
        more["pointing"] = mean(map(float, hits)) if hits else None
    _print(truths, predictions, aucs, more, as_json)


def _read(
    layout: Layout, files: Mapping[Path, str], classifier: Classifier
) -> tuple[list[KnownImage], set[int]]:
    """The images that can be read, and the numbers of those that calibrated the class sets."""
    trained_on = _as_array(classifier.hashes)
    tested_on = _as_array(classifier.tested_hashes)
    tested_names = {} if len(tested_on) else ranks_in(classifier.path.with_name(PREDICTIONS))
    images: list[KnownImage] = []
    calibrated = set()
    learnt = 0
    for path in tqdm(files, desc="Reading images", delay=2, leave=False):
        try:
            check_header(path)
            thumbnail = Thumbnail.of(path)
        except InputError as error:
            layout.skip(path, getattr(error, "reason", str(error)))
            continue
        mark = mark_of(thumbnail.digest)
        learnt += mark in classifier.trained_on or is_among(thumbnail, trained_on)
        if is_among(thumbnail, tested_on) or any(n in tested_names for n in endings_of(path)):
            calibrated.add(len(images))
        images.append(KnownImage(layout.name(path), mark, files[path], path))
    for name, reason in layout.skipped.items():
        print(f"Skipped {name}: {reason}.", file=sys.stderr)
    if learnt:
        print(
            f"The model learnt from {learnt:,} of these images, or from near copies of them, which "
            "flatters it.",
            file=sys.stderr,
        )
    if calibrated:
        print(
            f"{len(calibrated):,} of these images calibrated its class sets, and do not count "
            "towards their coverage.",
            file=sys.stderr,
        )
    return images, calibrated


def _as_array(hashes: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(-1, HASH_SIDE**2 // 8)


def _hits(image: int, embedded: Embedded, found: Prediction, boxes: Boxes) -> list[bool]:
    """For each asserted concept of which people drew boxes, whether its first box points there."""
    return [
        bool(
            points(
                torch.tensor(embedded.shares(c.boxes[:1])), torch.tensor(boxes[image, c.name])
            ).any()
        )
        for c in found.concepts
        if c.seen and (image, c.name) in boxes
    ]


def _files(folder: Path, class_names: Sequence[str]) -> tuple[Layout, dict[Path, str]]:
    """Each file's class. Of a folder with a split of its own, the test part."""
    if not folder.exists():
        raise InputError(f"{folder} is not a folder. Give one that holds one subfolder a class.")
    if folder.is_dir():
        layout = Layout(folder)
        layout.train = layout.classes_in(folder)
        with suppress(InputError):
            layout = whole if (whole := layout_of(folder)).test else layout
    else:
        layout = layout_of(folder, training=False)
    if layout.test:
        print(f"{folder} has a split, so this scores its test images.", file=sys.stderr)
    classes = layout.test or layout.train
    find = matcher(class_names)
    files = {
        path: known for name, paths in classes.items() if (known := find(name)) for path in paths
    }
    if not files:
        raise InputError(
            f"{folder} has no images in a subfolder that is named for one of the model's classes, "
            f"such as {class_names[0]!r}. Give the folder that holds those."
        )
    layout.skipped |= {name: "the model has no such class" for name in classes if not find(name)}
    return layout, files


def _aucs(answers: Answers, scores: pd.DataFrame) -> dict[str, float]:
    """Of each concept that the model has, and that people found both present and absent."""
    table = pd.Series(answers, dtype=float).unstack()
    aucs = {}
    for concept in table.columns.intersection(scores.columns):
        if (known := table[concept].dropna()).nunique() == 2:
            aucs[concept] = float(roc_auc_score(known, scores.loc[known.index, concept]))
    print(
        f"Read labels on {len(table):,} images. {len(aucs)} of their {table.shape[1]} concepts are "
        f"in the model and have both answers.",
        file=sys.stderr,
    )
    return aucs


def _print(
    truths: list[str],
    predictions: list[Prediction],
    aucs: dict[str, float],
    more: Mapping[str, float | None],
    as_json: bool,
) -> None:
    found = score(truths, [prediction.class_name for prediction in predictions])
    balanced = mean(one.accuracy for one in found.classes)
    if flagged := sum(bool(prediction.unfamiliar) for prediction in predictions):
        print(
            f"Unfamiliar: {flagged:,} of {len(truths):,} images.",
            file=sys.stderr if as_json else None,
        )
    if as_json:
        scores = {
            "images": len(truths),
            "accuracy": found.accuracy,
            "accuracy_interval": [found.low, found.high],
            "balanced_accuracy": balanced,
            "worst_class_accuracy": found.worst.accuracy,
        }
        print(json.dumps({**scores, **more}))
        return
    print(f"Accuracy on {len(truths):,} images: {found}")
    if found.may_be_chance and len(found.classes) > 1:
        print(found.doubt)
    print(f"Mean over the classes: {balanced:.3f}")
    if more["coverage"] is not None:
        print(f"Class sets that hold the true class: {more['coverage']:.3f}")
    print("  accuracy  images  class")
    for one in found.classes:
        line = f"  {one.accuracy:8.3f}  {one.images:6}  {one.name}"
        mistakes = ", ".join(f"{name} ({count})" for name, count in one.taken_for)
        print(f"{line}, taken for {mistakes}" if mistakes else line)
    if more.get("pointing") is not None:
        print(f"Boxes that point at people's: {more['pointing']:.3f}")
    if aucs:
        print(f"Mean concept AUC: {mean(aucs.values()):.3f}")
        print(*(f"  {auc:8.3f}  {concept}" for concept, auc in aucs.items()), sep="\n")
