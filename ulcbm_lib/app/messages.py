"""What a run on a user's images prints, before the long work and after it."""

import shlex
import sys
from collections import Counter
from pathlib import Path

import torch

from ulcbm_lib.app.answers import Annotations, for_classes
from ulcbm_lib.app.results import Results
from ulcbm_lib.app.review_files import Sheet
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.method.located.detection import ALL_TEACHERS, teachers
from ulcbm_lib.places import CONCEPTS
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.settings import Settings, dotted

LISTED, NAMED = 10, 30  # skipped files, and classes; the report has them all
TRAINING_SECONDS = 10
OF_ULCBM = (
    *("trials", "calibration_share", "discriminability", "alpha.dis", "alpha.cov", "alpha.div"),
    *("augmentation", "baselines", "training", "appendix", "filters", "encoder"),
    "subset.own.questions",
)


def announce(dataset: Dataset, settings: Settings, notes: list[str]) -> None:
    skipped = [f"Skipped {name}: {reason}." for name, reason in dataset.skipped.items()]
    usual = dotted(load_settings("own", {"images": settings.images}).model_dump())
    idle = [key for key, _, _ in settings.differences(usual) if key.startswith(OF_ULCBM)]
    _say(
        f"{len(dataset.class_names)} classes, {len(dataset.train):,} training and "
        f"{len(dataset.test):,} test images.",
        f"The classes: {', '.join(dataset.class_names[:NAMED])}"
        f"{', and more' * (len(dataset.class_names) > NAMED)}.",
        *dataset.notes,
        *skipped[:LISTED],
        f"Skipped {len(skipped) - LISTED:,} more." * (len(skipped) > LISTED),
        *notes,
        f"These settings apply only with --set papers=ulcbm: {', '.join(idle)}." * bool(idle),
    )


def estimate(dataset: Dataset, photos: FeatureDataset, detector: bool) -> None:
    """From each model's first batches, whose results are kept."""
    backbones = photos.backbones
    new, teaching = backbones.patches.missing([*photos.as_encoded(), *dataset.test.pictures]), []
    if detector:
        images = teachers(torch.tensor(dataset.train.classes), photos.sample_keys)
        teaching = backbones.proposals.missing([photos.pictures[image] for image in images])
    seconds = backbones.patches.pace(new) * (len(new) + 2 * min(len(teaching), ALL_TEACHERS))
    seconds += backbones.proposals.pace(teaching) * len(teaching) if teaching else 0
    seconds += TRAINING_SECONDS
    left = f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
    _say(f"{len(teaching):,} images need the detector. Expect about {left}.")


def summarise(results: Results, annotations: Annotations, sheet: Sheet | None, out: Path) -> None:
    trained, dataset, found = results.trained, results.dataset, results.classifier.found
    kinds = Counter(outcome.kind for of_class in trained.outcomes for outcome in of_class.values())
    worst = min(results.classes, key=lambda score: score.accuracy)
    _say(
        f"Accuracy on {len(dataset.test):,} test images:",
        f"  located       {results.accuracy:.3f}",
        f"  linear-probe  {results.probe_accuracy:.3f}  (a control with no concepts)",
        f"Its worst class is {worst.name}: {round(worst.accuracy * worst.images)} of "
        f"{worst.images} right.",
        f"The model has {len(trained.named):,} named concepts and {len(found):,} found ones"
        + f", of which you named {results.found_and_named}" * bool(results.found_and_named)
        + f". {results.named_share:.0%} of the evidence for its answers comes from named ones.",
        f"Phrases shortened to the words that were checked: {kinds['shortened']:,}."
        * bool(kinds["shortened"]),
        f"Phrases not used for their class: {len(results.rejected):,}. The report says why."
        * bool(len(results.rejected)),
        f"Struck: {', '.join(results.struck)}." * bool(results.struck),
    )
    if trained.model.concepts.calibrated:
        _say(
            f"By your answers, at most {100 * annotations.settings.alpha.false_presence:g}% of "
            + ("the concepts in the sheet" if annotations.unbounded else "a class's concepts")
            + " that a new photo lacks are asserted, on average.",
            f"No bound holds for these, which it lacks: {for_classes(annotations.unbounded)}."
            * bool(annotations.unbounded),
            f"It leaves out these, which people confirmed and never denied: {', '.join(exempt)}."
            if (exempt := trained.exempt)
            else "",
        )
    _say("Nobody has checked these concepts against your photos." * (not annotations.answers))
    if sheet:
        step = (
            "Fill in the new rows of the sheet, and" if sheet.answers else "Fill in the sheet, and"
        )
        step = "To use your answers," if sheet.edited else step
        _say(f"{step} run again with --checked {shlex.quote(str(out / sheet.name))}")
    _say(
        f"To change, name or strike concepts, edit {out / CONCEPTS} and run again.",
        f"Files skipped: {len(dataset.skipped):,}. The report lists them." * bool(dataset.skipped),
    )


def _say(*lines: str) -> None:
    for line in filter(None, lines):
        print(line, file=sys.stderr, flush=True)
