"""What a run on a user's images says and hands out, around its notebooks."""

import shlex
import sys
from pathlib import Path

from ulcbm_lib.app import estimate
from ulcbm_lib.app.handouts import Handouts, Pools, Sheet
from ulcbm_lib.app.report import CONTROLS, results
from ulcbm_lib.data.concept_file import pools_as_yaml, read_pools
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.places import CONCEPTS, MANIFEST
from ulcbm_lib.run import checked, inputs
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages

LISTED, NAMED = 10, 30  # skipped files, and classes; the report has them all


def announce(dataset: Dataset, settings: Settings, out: Path) -> None:
    """Check what can be checked before the long work, and say how long that will take."""
    pools = None
    if settings.concepts.file:
        pools = read_pools(Path(settings.concepts.file).expanduser(), dataset.class_names)
        checked.checked_labels(dataset, settings, list(pools.values()), out)
    elif (out / CONCEPTS).exists():
        Handouts(out).refuse_lost_edits()
        try:
            pools = read_pools(out / CONCEPTS, dataset.class_names)
        except InputError:  # the classes have changed
            pools = None

    encoder = inputs.encoder(settings)
    detector = inputs.detector(settings, settings.of(dataset.name).detector_size)
    ungrounded, seconds = estimate.seconds_left(dataset, pools, settings, encoder, detector)
    if pools and ungrounded:
        detector.model.refuse_long_phrases(sorted(set().union(*pools.values())))
    _say(
        f"{len(dataset.class_names)} classes, {len(dataset.train):,} training and "
        f"{len(dataset.test):,} test images.",
        f"The classes: {', '.join(dataset.class_names[:NAMED])}"
        f"{', and more' * (len(dataset.class_names) > NAMED)}.",
        *dataset.notes,
        *_skipped(dataset),
        f"{ungrounded:,} images need the detector. Expect about {estimate.in_words(seconds)}.",
    )


def check_pools(dataset: Dataset, settings: Settings, out: Path, work: Path) -> None:
    """After notebook 01. A first run hands out its files now, so that nobody waits for them."""
    if not settings.concepts.file:
        Handouts(out).refuse_lost_edits(pools_as_yaml(*_pools(dataset, work)).encode())
    if not (out / MANIFEST).exists():
        hand_out(dataset, settings, out, work)


def sheet_for(dataset: Dataset, settings: Settings, out: Path, work: Path) -> Sheet | None:
    if settings.checked:
        return None
    return Handouts(out).sheet(dataset, _pools(dataset, work)[0], settings)


def hand_out(dataset: Dataset, settings: Settings, out: Path, work: Path) -> None:
    """`work` holds the results of notebook 01."""
    if not settings.concepts.file:
        Handouts(out).write_pools(*_pools(dataset, work))
    if sheet := sheet_for(dataset, settings, out, work):
        Handouts(out).write_sheet(sheet, dataset)
    elif checks := checked.read_checks(dataset, settings, out):
        Handouts(out).note_answers(checks)


def _pools(dataset: Dataset, work: Path) -> tuple[Pools, str]:
    pooled = Stages(work / "own").record("01_concepts")["values"]
    return dict(zip(dataset.class_names, pooled["pools"], strict=True)), pooled["source"]


def summarise(dataset: Dataset, settings: Settings, out: Path, sheet: Sheet | None) -> None:
    means = results(out, "accuracy", "own").groupby("method")["accuracy"].mean()
    trials = (
        f"mean of {settings.trained_trials} trials" if settings.trained_trials > 1 else "one trial"
    )
    _say(f"Accuracy on {len(dataset.test):,} test images, {trials}:")
    for method in ("prob-ulcbm", *(control for control in CONTROLS if control in means)):
        _say(f"  {method:16} {means[method]:.3f}{'  (control)' * (method in CONTROLS)}")
    if settings.control == "false_presence":
        _say(
            f"By your checked labels, at most {100 * settings.alpha.false_presence:g}% of the "
            "absent concepts get a label, on average."
        )
    elif sheet:
        step = "To use your answers," if sheet.edited else "Fill in the sheet, and"
        path = shlex.quote(str(out / sheet.name))
        _say(
            "Nobody has checked these concepts against your photos.",
            f"{step} run again with --checked {path}",
        )
    if not settings.concepts.file:
        _say(f"To change the concepts, edit {out / CONCEPTS} and give it as --concepts.")
    if dataset.skipped:
        _say(f"Files skipped: {len(dataset.skipped):,}. The report lists them.")


def _skipped(dataset: Dataset) -> list[str]:
    lines = [f"Skipped {name}: {reason}." for name, reason in dataset.skipped.items()]
    return lines[:LISTED] + [f"Skipped {len(lines) - LISTED:,} more."] * (len(lines) > LISTED)


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)
