"""What a run on a user's images says and hands out, around its notebooks."""

import shlex
import sys
from pathlib import Path

from ulcbm_lib.data.concept_file import read_pools
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.run import estimate, truth
from ulcbm_lib.run.handouts import Handouts
from ulcbm_lib.run.models import CachedDetector, CachedEncoder
from ulcbm_lib.run.places import CONCEPTS, SHEET, cache_root
from ulcbm_lib.run.report import CONTROLS, results
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages

LISTED = 10  # skipped files; the report has them all


def announce(dataset: Dataset, settings: Settings, out: Path) -> None:
    """Check what can be checked before the long work, and say how long that will take."""
    Handouts(out).refuse_lost_edits(settings)
    pools = None
    if settings.concepts.file:
        pools = read_pools(Path(settings.concepts.file).expanduser(), dataset.class_names)
        truth.checked_labels(dataset, settings, list(pools.values()), out)
    elif (out / CONCEPTS).exists():
        try:
            pools = read_pools(out / CONCEPTS, dataset.class_names)
        except InputError:  # the classes have changed
            pools = None

    encoder = CachedEncoder(settings, cache_root())
    detector = CachedDetector(settings, settings.of("own").detector_size, cache_root())
    ungrounded, seconds = estimate.seconds_left(dataset, pools, settings, encoder, detector)
    if pools and ungrounded:
        detector.refuse_long_phrases(sorted(set().union(*pools.values())))
    _say(
        f"{len(dataset.class_names)} classes, {len(dataset.train):,} training and "
        f"{len(dataset.test):,} test images.",
        *dataset.notes,
        *_skipped(dataset),
        f"{ungrounded:,} images need the detector. Expect about {estimate.in_words(seconds)}.",
    )


def hand_out(dataset: Dataset, settings: Settings, out: Path) -> None:
    pooled, handouts = Stages(out / "own").record("01_concepts")["values"], Handouts(out)
    pools = dict(zip(dataset.class_names, pooled["pools"], strict=True))
    if not settings.concepts.file:
        handouts.write_pools(pools, pooled["source"])
    if not settings.checked:
        handouts.write_sheet(dataset, pools, settings)


def summarise(dataset: Dataset, settings: Settings, out: Path) -> None:
    means = results(out, "accuracy", "own").groupby("method")["accuracy"].mean()
    trials = f"mean of {settings.trials} trials" if settings.trials > 1 else "one trial"
    _say(f"Accuracy on {len(dataset.test):,} test images, {trials}:")
    for method in ("prob-ulcbm", *(control for control in CONTROLS if control in means)):
        _say(f"  {method:16} {means[method]:.3f}{'  (control)' * (method in CONTROLS)}")
    checked = f"--checked {shlex.quote(str(out / SHEET))}"
    if settings.control == "false_presence":
        _say(f"False presence is held to {settings.alpha.false_presence}, by your checked labels.")
    elif Handouts(out).edited(SHEET):
        _say(f"Presence is not controlled. To use your answers, run again with {checked}")
    else:
        _say(f"Presence is not controlled. Fill in the sheet, and run again with {checked}")
    if not settings.concepts.file:
        _say(f"To change the concepts, edit {out / CONCEPTS} and give it as --concepts.")
    if dataset.skipped:
        _say(f"Files skipped: {len(dataset.skipped):,}. The report lists them.")


def _skipped(dataset: Dataset) -> list[str]:
    lines = [f"Skipped {name}: {reason}." for name, reason in dataset.skipped.items()]
    return lines[:LISTED] + [f"Skipped {len(lines) - LISTED:,} more."] * (len(lines) > LISTED)


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)
