"""`ulcbm evaluate`: scoring a finished run on a folder of classes."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.metrics import roc_auc_score

from ulcbm_lib.app.classifier import Classifier, Prediction
from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.labels import Known, Labels, read_labels
from ulcbm_lib.data.layout import Layout, read_layout
from ulcbm_lib.data.matching import matcher
from ulcbm_lib.errors import InputError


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
            own.total(),
            own[name] / own.total(),
            [m for m in own.most_common() if m[0] != name],
        )
        for name, own in said.items()
    ]


def evaluate(run: Path, folder: Path, labelled: Path | None, as_json: bool) -> None:
    classifier = Classifier(run)
    layout, files = _files(folder, classifier.class_names)
    labels = labelled and read_labels(labelled, classifier.class_names)
    if labels:
        _check(labels, [Known(layout.name(p), "", c) for p, c in files.items()], folder, classifier)
    images, predictions, concepts = [], [], []
    for path, look in zip(files, classifier.embed_all(list(files)), strict=True):
        if isinstance(look, InputError):
            layout.skip(path, getattr(look, "reason", str(look)))
            continue
        images.append(
            Known(layout.name(path), Picture.from_pixels(look.photo.copy, "").mark, files[path])
        )
        found = classifier.explain(look)
        concepts.append({c.name: c.probability for c in found.concepts} if labels else {})
        predictions.append(replace(found, concepts=[], probabilities={}))
    for name, reason in layout.skipped.items():
        print(f"Skipped {name}: {reason}.", file=sys.stderr)
    if not images:
        raise InputError(f"{folder} holds no image that can be read. Add some.")
    if familiar := sum(image.mark in classifier.trained_on for image in images):
        print(
            f"The model learnt from {familiar:,} of these images, which flatters it.",
            file=sys.stderr,
        )
    aucs = _aucs(labels, images, folder, pd.DataFrame(concepts)) if labels else None
    _print([image.class_name for image in images], predictions, aucs, as_json)


def _files(folder: Path, class_names: Sequence[str]) -> tuple[Layout, dict[Path, str]]:
    """Each file's class. Of a folder with a split of its own, the test part."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that holds one subfolder a class.")
    layout, find = Layout(folder), matcher(class_names)
    classes = layout.classes_in(folder)
    with suppress(InputError):
        if (whole := read_layout(folder)).test:
            layout, classes = whole, whole.test
            print(f"{folder} has a split, so this scores its test images.", file=sys.stderr)
    files = {path: known for name, own in classes.items() if (known := find(name)) for path in own}
    if not files:
        raise InputError(
            f"{folder} has no images in a subfolder that is named for one of the model's classes, "
            f"such as {class_names[0]!r}. Give the folder that holds those."
        )
    layout.skipped |= {name: "the model has no such class" for name in classes if not find(name)}
    return layout, files


def _check(labels: Labels, images: list[Known], folder: Path, classifier: Classifier) -> None:
    """Before the long work. A row that follows its pixels can be matched only after it."""
    if not any(row.mark for row in labels.rows):
        labels.require(labels.about(images, folder)[0], images, folder)
    if set(labels.concepts).isdisjoint(classifier.concepts):
        raise InputError(
            f"{labels.path} has none of the model's concepts, such as {classifier.concepts[0]!r}. "
            "Name its columns after them."
        )


def _aucs(
    labels: Labels, images: list[Known], folder: Path, scores: pd.DataFrame
) -> dict[str, float]:
    """Of each concept that the model has, and that people found both present and absent."""
    answers, strays = labels.about(images, folder)
    labels.require(answers, images, folder)
    table, aucs = pd.Series(answers, dtype=float).unstack(), {}
    for concept in table.columns.intersection(scores.columns):
        if (known := table[concept].dropna()).nunique() == 2:
            aucs[concept] = float(roc_auc_score(known, scores.loc[known.index, concept]))
    print(
        f"Read labels on {len(table):,} images. {len(aucs)} of their {table.shape[1]} concepts are "
        f"in the model and have both answers.{labels.remarks(strays)}",
        file=sys.stderr,
    )
    return aucs


def _print(
    truths: list[str], predictions: list[Prediction], aucs: dict[str, float] | None, as_json: bool
) -> None:
    pairs = list(zip(truths, predictions, strict=True))
    classes = by_class(truths, [found.class_name for found in predictions])
    scores = {
        "images": len(pairs),
        "accuracy": sum(truth == found.class_name for truth, found in pairs) / len(pairs),
        "worst_class_accuracy": min(own.accuracy for own in classes),
        "coverage": sum(truth in found.class_set for truth, found in pairs) / len(pairs),
    }
    if flagged := sum(bool(found.unfamiliar) for found in predictions):
        print(
            f"Unfamiliar: {flagged:,} of {len(pairs):,} images.",
            file=sys.stderr if as_json else None,
        )
    if as_json:
        print(
            json.dumps(
                scores
                | ({} if aucs is None else {"concept_auc": mean(aucs.values()) if aucs else None})
            )
        )
        return
    print(f"Accuracy on {len(pairs):,} images: {scores['accuracy']:.3f}")
    print(f"Class sets that hold the true class: {scores['coverage']:.3f}")
    print("  accuracy  images  class")
    for own in classes:
        mistakes = ", ".join(f"{name} ({count})" for name, count in own.taken_for)
        print(
            f"  {own.accuracy:8.3f}  {own.images:6}  {own.name}"
            + f", taken for {mistakes}" * bool(mistakes)
        )
    if aucs:
        print(f"Mean concept AUC: {mean(aucs.values()):.3f}")
        print(*(f"  {auc:8.3f}  {concept}" for concept, auc in aucs.items()), sep="\n")
