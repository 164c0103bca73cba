"""`ulcbm evaluate`: scoring a finished run on a folder of classes."""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from ulcbm_lib.app.classifier import Classifier
from ulcbm_lib.app.inputs.copies import Thumbnail, is_among
from ulcbm_lib.app.inputs.finder import ImageFinder, KnownImage
from ulcbm_lib.app.inputs.image_table import layout_of
from ulcbm_lib.app.inputs.labels import Answers, Boxes, joined, read_labels
from ulcbm_lib.app.inputs.layout import Layout
from ulcbm_lib.app.inputs.photos import check_header
from ulcbm_lib.app.inputs.sources import Embedded
from ulcbm_lib.app.prediction import Prediction
from ulcbm_lib.data.images import mark_of
from ulcbm_lib.data.matching import matcher
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.concept_truth import points


@dataclass(frozen=True)
class ClassScore:
    name: str
    images: int
    accuracy: float
    taken_for: list[tuple[str, int]]  # the commonest mistake first


def by_class(truths: Sequence[str], predicted: Sequence[str]) -> list[ClassScore]:
    said: dict[str, Counter[str]] = {name: Counter() for name in sorted(set(truths))}
    for truth, name in zip(truths, predicted, strict=True):
        said[truth][name] += 1
    return [
        ClassScore(
            name,
            counts.total(),
            counts[name] / counts.total(),
            [m for m in counts.most_common() if m[0] != name],
        )
        for name, counts in said.items()
    ]


def evaluate(run: Path, folder: Path, labelled: Sequence[Path], as_json: bool) -> None:
    classifier = Classifier(run)
    layout, files = _files(folder, classifier.class_names)
    known, learnt = {}, 0
    hashes = np.frombuffer(bytes.fromhex("".join(classifier.hashes)), np.uint8)
    for path in tqdm(files, desc="Reading images", delay=2, leave=False):
        try:
            check_header(path)
            thumbnail = Thumbnail.of(path)
        except InputError as error:
            layout.skip(path, getattr(error, "reason", str(error)))
            continue
        known[path] = KnownImage(
            layout.name(path), mark := mark_of(thumbnail.digest), files[path], path
        )
        near = is_among(thumbnail, hashes.reshape(-1, len(thumbnail.hash)))
        learnt += near or mark in classifier.trained_on
    for name, reason in layout.skipped.items():
        print(f"Skipped {name}: {reason}.", file=sys.stderr)
    if not known:
        raise InputError(f"{folder} holds no image that can be read. Add some.")
    if learnt:
        print(
            f"The model learnt from {learnt:,} of these images, or from near copies of them, which "
            "flatters it.",
            file=sys.stderr,
        )
    find = ImageFinder(list(known.values()), layout.root)
    labels = [read_labels(file, find) for file in labelled]
    answers, boxes = joined(labels)
    if labels and {concept for _, concept in answers}.isdisjoint(classifier.concepts):
        raise InputError(
            f"{labelled[0]} has none of the model's concepts, such as {classifier.concepts[0]!r}. "
            "Name its columns after them."
        )
    predictions, concepts, hits = [], [], list[bool]()
    for image, embedded in enumerate(classifier.embed_all(list(known))):
        if isinstance(embedded, InputError):
            raise embedded
        found = classifier.explain(embedded)
        concepts.append({c.name: c.probability for c in found.concepts} if labels else {})
        hits += _hits(image, embedded, found, boxes)
        predictions.append(replace(found, concepts=[], probabilities={}))
    aucs = _aucs(answers, pd.DataFrame(concepts)) if labels else {}
    for file in (file for file in labels if file.remarks):
        print(f"{file.path.name}:{file.remarks}", file=sys.stderr)
    more = {"concept_auc": mean(aucs.values()) if aucs else None} if labels else {}
    more |= {"pointing": mean(hits) if hits else None} if boxes else {}
    _print([files[path] for path in known], predictions, aucs, more, as_json)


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
    classes, find = layout.test or layout.train, matcher(class_names)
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
    table, aucs = pd.Series(answers, dtype=float).unstack(), {}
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
    pairs = list(zip(truths, predictions, strict=True))
    classes = by_class(truths, [found.class_name for found in predictions])
    scores = {
        "images": len(pairs),
        "accuracy": sum(truth == found.class_name for truth, found in pairs) / len(pairs),
        "balanced_accuracy": mean(score.accuracy for score in classes),
        "worst_class_accuracy": min(score.accuracy for score in classes),
        "coverage": sum(truth in found.class_set for truth, found in pairs) / len(pairs),
    }
    if flagged := sum(bool(found.unfamiliar) for found in predictions):
        print(
            f"Unfamiliar: {flagged:,} of {len(pairs):,} images.",
            file=sys.stderr if as_json else None,
        )
    if as_json:
        print(json.dumps({**scores, **more}))
        return
    print(f"Accuracy on {len(pairs):,} images: {scores['accuracy']:.3f}")
    print(f"Mean over the classes: {scores['balanced_accuracy']:.3f}")
    print(f"Class sets that hold the true class: {scores['coverage']:.3f}")
    print("  accuracy  images  class")
    for score in classes:
        mistakes = ", ".join(f"{name} ({count})" for name, count in score.taken_for)
        print(
            f"  {score.accuracy:8.3f}  {score.images:6}  {score.name}"
            + f", taken for {mistakes}" * bool(mistakes)
        )
    if more.get("pointing") is not None:
        print(f"Boxes that point at people's: {more['pointing']:.3f}")
    if aucs:
        print(f"Mean concept AUC: {mean(aucs.values()):.3f}")
        print(*(f"  {auc:8.3f}  {concept}" for concept, auc in aucs.items()), sep="\n")
