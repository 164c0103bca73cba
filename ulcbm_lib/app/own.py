"""A run on a user's images: `located`, from the exported cells, in this process."""

import math
import shlex
import sys
import time
from pathlib import Path

import torch

from ulcbm_lib import limits
from ulcbm_lib.app import own_report
from ulcbm_lib.app.answers import Annotations, for_classes
from ulcbm_lib.app.handouts import Handouts, Pools, Sheet
from ulcbm_lib.app.own_results import Results, store_results
from ulcbm_lib.app.pools import Chosen, choose
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.sides import FEWEST_TRAINING
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.layers import Design
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.teacher import teachers
from ulcbm_lib.method.located.training import MOST_LESSONS, train_located
from ulcbm_lib.places import CONCEPTS, MANIFEST
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.pretrained.cluster import require_ray
from ulcbm_lib.run import inputs
from ulcbm_lib.run.figures import FIGURES
from ulcbm_lib.run.manifest import write_manifest, write_settings
from ulcbm_lib.run.out import refuse_foreign_results
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.settings import Settings, dotted
from ulcbm_lib.run.staging import finish, unfinished
from ulcbm_lib.study.benchmark import listed_in

LISTED, NAMED = 10, 30  # skipped files, and classes; the report has them all
ANSWERED = 0.8  # of the images, on every listed concept, leaves nothing to ask the detector
TRAINING_SECONDS = 10
OF_ULCBM = (
    *("trials", "calibration_share", "discriminability", "alpha.dis", "alpha.cov"),
    *("alpha.div", "augmentation", "baselines", "training", "appendix"),
)


def run_own(settings: Settings, given: Pools | None, out: Path) -> None:
    started = time.monotonic()
    dataset = _load(settings, out)
    said = Annotations(dataset, settings, out)
    chosen = choose(given, dataset, settings, out, said.names_concepts)
    said.fit_to(chosen.pools)
    concepts, classes = said.concepts, torch.tensor(dataset.train.classes)
    counts = len(dataset.class_names), len(concepts)
    _limit(len(concepts), limits.CONCEPTS, "concepts")
    _limit(len(classes) * sum(counts), limits.CELLS, "training images times classes and concepts")
    listed, known = listed_in(list(chosen.pools.values()), concepts), said.table(said.answers)
    design = Design(
        detector=bool(((known >= 0).float().mean(dim=0) < ANSWERED)[listed.any(dim=0)].any())
    )
    _limit(design.detector * math.prod(counts), limits.LISTS, "classes times concepts")
    backbones = inputs.backbones(settings, settings.of(dataset.name).detector_size)
    models = {"patches": backbones.dino.identity()}
    if design.detector:
        backbones.refuse_long([read_phrase(concept).noun for concept in concepts])
        models["detector"] = backbones.detector.identity
    album = FeatureDataset(backbones, dataset.train.pictures, settings.seed)
    _announce(dataset, settings, [chosen.note, *said.notes])

    with unfinished(out) as work:
        if given and not settings.concepts.file:  # so that settings.yaml repeats this run
            file = settings.concepts.model_copy(update={"file": str((out / CONCEPTS).absolute())})
            settings = settings.model_copy(update={"concepts": file})
        write_settings(settings, work)
        sheet = None
        if said.checks:
            sheet = Handouts(out).extended(
                dataset, chosen.pools, settings, said.checks, set(said.unbounded)
            )
        elif design.detector:
            sheet = Handouts(out).sheet(dataset, chosen.pools, settings)
        if not (out / MANIFEST).exists():  # nobody should wait for these
            _hand_out(dataset, chosen, said, sheet, out)
        _estimate(dataset, album, design)
        trained = train_located(
            album, classes, concepts, listed, known, said.bound(), settings.seed, design
        )
        results = store_results(trained, dataset, album, settings, chosen.source, work)
        own_report.write(results, said, sheet, settings, album, work)
        seconds = {"located": round(time.monotonic() - started)}
        record = {"fingerprint": dataset.fingerprint(), "models": models, "seconds": seconds}
        write_manifest(settings, {dataset.name: record}, work)
        finish(out, FIGURES, watched=".csv")
        _hand_out(dataset, chosen, said, sheet, out)
    _summarise(results, settings, said, sheet, out)


def _load(settings: Settings, out: Path) -> Dataset:
    refuse_foreign_results(out / "figures", ["accuracy"], [".csv"])
    if cluster := inputs.cluster(settings):
        require_ray(cluster)
    dataset = inputs.load_dataset("own", inputs.source_of("own", settings, None, out))
    if len(dataset.train) < FEWEST_TRAINING:
        raise InputError(
            f"{settings.images} gives {len(dataset.train)} training images, and needs "
            f"{FEWEST_TRAINING}. Add images."
        )
    return dataset


def _limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"This run has {count:,} {what}, above the limit of {limit:,}. Use fewer.")


def _announce(dataset: Dataset, settings: Settings, notes: list[str]) -> None:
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


def _estimate(dataset: Dataset, album: FeatureDataset, design: Design) -> None:
    """From each model's first batches, whose results are kept."""
    backbones, everything = album.backbones, torch.arange(len(dataset.train))
    new, teaching = backbones.patches.missing([*album.pictures, *dataset.test.pictures]), []
    if design.detector:
        images = teachers(everything, torch.tensor(dataset.train.classes), album.sample_keys)
        teaching = backbones.proposals.missing([album.pictures[image] for image in images])
    seconds = backbones.patches.pace(new) * (len(new) + 2 * min(len(teaching), MOST_LESSONS))
    seconds += backbones.proposals.pace(teaching) * len(teaching) if teaching else 0
    seconds += TRAINING_SECONDS
    left = f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
    _say(f"{len(teaching):,} images need the detector. Expect about {left}.")


def _hand_out(
    dataset: Dataset, chosen: Chosen, said: Annotations, sheet: Sheet | None, out: Path
) -> None:
    if any(chosen.pools.values()):
        Handouts(out).write_pools(chosen.pools, chosen.source)
    if sheet:
        Handouts(out).write_sheet(sheet, dataset, chosen.pools)
    if said.checks:
        Handouts(out).note([dataset.train.pictures[i] for i in said.checked_images], dataset)


def _summarise(
    results: Results, settings: Settings, said: Annotations, sheet: Sheet | None, out: Path
) -> None:
    trained, dataset = results.trained, results.dataset
    worst = min(results.classes, key=lambda score: score.accuracy)
    _say(
        f"Accuracy on {len(dataset.test):,} test images:",
        f"  located       {results.accuracy:.3f}",
        f"  linear-probe  {results.probe_accuracy:.3f}  (a control with no concepts)",
        f"Its worst class is {worst.name}: {round(worst.accuracy * worst.images)} of "
        f"{worst.images} right.",
        f"The model has {len(trained.concepts):,} concepts. "
        f"Rejected from a class's list: {len(results.rejected):,}.",
    )
    if trained.unverified:
        _say(
            f"{len(trained.unverified):,} of its concepts could not be verified. They carry the "
            "class, and are never given as seen. Labels would teach them."
        )
    if trained.model.guard:
        _say(
            f"By your answers, at most {100 * settings.alpha.false_presence:g}% of "
            + ("the concepts in the sheet" if said.unbounded else "a class's concepts")
            + " that a new photo lacks are asserted, on average.",
            f"No bound holds for these, which it lacks: {for_classes(said.unbounded)}."
            * bool(said.unbounded),
        )
    _say("Nobody has checked these concepts against your photos." * (not said.answers))
    if sheet:
        step = (
            "Fill in the new rows of the sheet, and" if sheet.answers else "Fill in the sheet, and"
        )
        step = "To use your answers," if sheet.edited else step
        _say(f"{step} run again with --checked {shlex.quote(str(out / sheet.name))}")
    _say(
        f"To change the concepts, edit {out / CONCEPTS} and run again." * (out / CONCEPTS).exists(),
        f"Files skipped: {len(dataset.skipped):,}. The report lists them." * bool(dataset.skipped),
    )


def _say(*lines: str) -> None:
    for line in filter(None, lines):
        print(line, file=sys.stderr, flush=True)
