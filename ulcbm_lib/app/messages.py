"""What a run on a user's images prints, before the long work and after it."""

import shlex
import sys
from pathlib import Path

import torch

from ulcbm_lib.app.answers import for_classes, some
from ulcbm_lib.app.reading import Inputs
from ulcbm_lib.app.results import Results
from ulcbm_lib.app.scores import score
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.method.located.detection import ALL_DETECTED, for_detector
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.settings.schema import dotted
from ulcbm_lib.store.files import read_table
from ulcbm_lib.store.paths import CONCEPTS

LISTED = 10  # skipped files; the report has them all
TRAINING_SECONDS = 10
OF_ULCBM = (
    *("trials", "calibration_share", "discriminability", "alpha.dis", "alpha.cov", "alpha.div"),
    *("augmentation", "baselines", "training", "appendix", "filters", "encoder"),
    "subset.own.questions",
)


def announce(inputs: Inputs) -> None:
    dataset = inputs.dataset
    _say(
        f"{len(dataset.class_names)} classes, {len(dataset.train):,} training and "
        f"{len(dataset.test):,} test images.",
        f"The classes: {some(dataset.class_names)}.",
        *dataset.notes,
    )
    skipped = [f"Skipped {name}: {reason}." for name, reason in dataset.skipped.items()]
    _say(*skipped[:LISTED])
    if len(skipped) > LISTED:
        _say(f"Skipped {len(skipped) - LISTED:,} more.")
    _say(*inputs.lists.notes, *inputs.annotations.notes)
    usual = dotted(load_settings("own", {"images": inputs.settings.images}).model_dump())
    if idle := [
        key for key, _, _ in inputs.settings.differences(usual) if key.startswith(OF_ULCBM)
    ]:
        _say(f"These settings apply only with --set papers=ulcbm: {', '.join(idle)}.")


def estimate(dataset: Dataset, photos: FeatureDataset, detector: bool) -> None:
    """From each model's first batches, whose results are kept."""
    backbones = photos.backbones
    new = backbones.patches.missing([*photos.as_encoded(), *dataset.test.pictures])
    detected = []
    if detector:
        images = for_detector(torch.tensor(dataset.train.classes), photos.sample_keys)
        detected = backbones.proposals.missing([photos.pictures[image] for image in images])
    seconds = backbones.patches.pace(new) * (len(new) + 2 * min(len(detected), ALL_DETECTED))
    seconds += backbones.proposals.pace(detected) * len(detected) if detected else 0
    seconds += TRAINING_SECONDS
    left = f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
    expected = "" if backbones.cluster else f" Expect about {left}."  # only this process is timed
    _say(f"Images that need the detector: {len(detected):,}.{expected}")


def summarise(inputs: Inputs, results: Results, out: Path) -> None:
    worst = results.score.worst
    _say(
        f"Accuracy on {len(inputs.dataset.test):,} test images:",
        f"  located       {results.score}",
        f"  linear-probe  {results.probe_score}, a control with no concepts",
        results.score.doubt,
        f"Its worst class is {worst.name}: {round(worst.accuracy * worst.images)} of "
        f"{worst.images} right.",
    )
    if not results.flags_unfamiliar:
        _say("With so few subjects to compare with, it flags no photo as unfamiliar.")
    _on_concepts(inputs, results)
    if results.trained.model.concepts.calibrated:
        _on_the_bound(inputs, results)
    if not inputs.annotations.answers:
        _say("Nobody has checked these concepts against your photos.")
    if sheet := inputs.sheet:
        step = (
            "Fill in the new rows of the sheet, and" if sheet.answers else "Fill in the sheet, and"
        )
        step = "To use your answers," if sheet.edited else step
        _say(f"{step} run again with --checked {shlex.quote(str(out / sheet.name))}")
    _say(f"To change, name or strike concepts, edit {out / CONCEPTS} and run again.")
    if inputs.dataset.skipped:
        _say(f"Files skipped: {len(inputs.dataset.skipped):,}. The report lists them.")


def summarise_predictions(method: str, path: Path) -> None:
    """For a model of the papers, which its notebook has tested."""
    tested = read_table(path, ["class", "predicted"])
    found = score(list(tested["class"]), list(tested["predicted"]))
    _say(f"Accuracy on {len(tested):,} test images:", f"  {method}  {found}", found.doubt)


def _on_concepts(inputs: Inputs, results: Results) -> None:
    named = f", of which you named {results.found_and_named}" if results.found_and_named else ""
    _say(
        f"The model has {len(results.trained.named):,} named concepts and "
        f"{len(results.predictor.found):,} found ones{named}. "
        f"{results.named_share:.0%} of the evidence for its answers comes from named ones."
    )
    for change, concepts in results.changes_from(inputs.earlier_concepts).items():
        _say(f"Since the last run it has {change}: {some(concepts)}.")
    if shortened := (results.outcomes["outcome"] == "shortened").sum():
        _say(f"Phrases shortened to the words that were checked: {shortened:,}.")
    waiting = results.outcomes[results.outcomes["outcome"].isin(["needs answers", "not learnt"])]
    if len(waiting):
        _say(
            "These need more answers, with some of no in the classes that have them: "
            f"{some(waiting['concept'].unique())}."
        )
    if len(results.rejected):
        _say(f"Phrases not used for their class: {len(results.rejected):,}. The report says why.")
    if results.struck:
        _say(f"Struck: {', '.join(results.struck)}.")


def _on_the_bound(inputs: Inputs, results: Results) -> None:
    unbounded = inputs.annotations.unbounded
    bounded = "the concepts in the sheet" if unbounded else "a class's concepts"
    _say(
        f"By your answers, {'about' if results.struck else 'at most'} "
        f"{100 * inputs.settings.alpha.false_presence:g}% of {bounded} that a new photo lacks are "
        "asserted, on average."
    )
    if results.struck:
        _say("That is no strict bound, since the checked photos helped to find what you struck.")
    if unbounded:
        _say(f"No bound holds for these, which it lacks: {for_classes(unbounded)}.")
    if exempt := results.trained.exempt:
        _say(f"It leaves out these, which people confirmed and never denied: {', '.join(exempt)}.")


def _say(*lines: str) -> None:
    for line in filter(None, lines):
        print(line, file=sys.stderr, flush=True)
