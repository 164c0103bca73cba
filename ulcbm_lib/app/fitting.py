"""A run on a user's images: `located`, from the exported cells, in this process."""

import math
import shlex
import sys
import time
from collections import Counter
from pathlib import Path

import torch

from ulcbm_lib import limits
from ulcbm_lib.app import report
from ulcbm_lib.app.answers import Annotations, for_classes
from ulcbm_lib.app.found import Decided, remembered
from ulcbm_lib.app.handouts import Handouts, Pools, Sheet
from ulcbm_lib.app.pools import Chosen, choose, decisions
from ulcbm_lib.app.results import Results, store_results
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.sides import FEWEST_TRAINING
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.detection import ALL_TEACHERS, teachers
from ulcbm_lib.method.located.found import covers_for
from ulcbm_lib.method.located.named import nouns_of
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.training import train_located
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

LISTED, NAMED = 10, 30  # skipped files, and classes; the report has them all
ANSWERED = 0.8  # of the images, on every listed concept, leaves nothing to ask in a sheet
TRAINING_SECONDS = 15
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
    task, (names, notes) = _checked_task(said, chosen.pools), decisions(given, out)
    backbones = inputs.backbones(settings, settings.of(dataset.name).detector_size)
    beside = Path(settings.concepts.file or out / CONCEPTS).expanduser().parent
    decided = Decided.read(names, [out, beside], backbones.dino)
    models = {"patches": backbones.dino.identity()}
    if nouns := nouns_of(task):
        backbones.refuse_long(nouns)
        models["detector"] = backbones.detector.identity
    photos = FeatureDataset(backbones, dataset.train.pictures, settings.seed)
    _announce(dataset, settings, [chosen.note, *notes, *said.notes])

    with unfinished(out) as work:
        if given and not settings.concepts.file:  # so that settings.yaml repeats this run
            file = settings.concepts.model_copy(update={"file": str((out / CONCEPTS).absolute())})
            settings = settings.model_copy(update={"concepts": file})
        write_settings(settings, work)
        sheet = _sheet(task, chosen.pools, said, out)
        if not (out / MANIFEST).exists():  # nobody should wait for these
            _hand_out(chosen, {}, said, sheet, out)
        _estimate(dataset, photos, bool(nouns))
        struck, kept = decided.joined(decided.struck), decided.joined(decided.kept)
        painted = photos.painted(covers_for(photos, struck, Config())) if struck else photos
        given_to = painted, task, Config(), settings.seed, said.bound(), kept
        trained = train_located(*given_to, find=remembered)
        results = store_results(trained, decided, dataset, photos, settings, chosen.source, work)
        report.write(results, said, sheet, photos, work)
        seconds = {"located": round(time.monotonic() - started)}
        record = {"fingerprint": dataset.fingerprint(), "models": models, "seconds": seconds}
        write_manifest(settings, {dataset.name: record}, work)
        finish(out, FIGURES, watched=".csv")
        _hand_out(chosen, results.classifier.model.about["found"], said, sheet, out)
    _summarise(results, settings, said, sheet, out)


def _checked_task(said: Annotations, pools: Pools) -> Task:
    counts = len(pools), len(said.concepts)
    _limit(len(said.concepts), limits.CONCEPTS, "concepts")
    cells = len(said.dataset.train) * sum(counts)
    _limit(cells, limits.CELLS, "training images times classes and concepts")
    _limit(any(pools.values()) * math.prod(counts), limits.LISTS, "classes times concepts")
    return said.task(pools)


def _sheet(task: Task, pools: Pools, said: Annotations, out: Path) -> Sheet | None:
    given = said.dataset, pools, said.settings
    if said.checks:
        return Handouts(out).extended(*given, said.checks, set(said.unbounded))
    unanswered = (task.answers >= 0).float().mean(dim=0) < ANSWERED
    return Handouts(out).sheet(*given) if unanswered[task.listed.any(dim=0)].any() else None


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


def _estimate(dataset: Dataset, photos: FeatureDataset, detector: bool) -> None:
    """From each model's first batches, whose results are kept."""
    backbones = photos.backbones
    new, teaching = backbones.patches.missing([*photos.pictures, *dataset.test.pictures]), []
    if detector:
        images = teachers(torch.tensor(dataset.train.classes), photos.sample_keys)
        teaching = backbones.proposals.missing([photos.pictures[image] for image in images])
    seconds = backbones.patches.pace(new) * (len(new) + 2 * min(len(teaching), ALL_TEACHERS))
    seconds += backbones.proposals.pace(teaching) * len(teaching) if teaching else 0
    seconds += TRAINING_SECONDS
    left = f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
    _say(f"{len(teaching):,} images need the detector. Expect about {left}.")


def _hand_out(
    chosen: Chosen, found: dict[str, str], said: Annotations, sheet: Sheet | None, out: Path
) -> None:
    dataset = said.dataset
    if found or any(chosen.pools.values()):
        Handouts(out).write_pools(chosen.pools, chosen.source, found)
    if sheet:
        Handouts(out).write_sheet(sheet, dataset, chosen.pools)
    if said.checks:
        Handouts(out).note([dataset.train.pictures[i] for i in said.checked_images], dataset)


def _summarise(
    results: Results, settings: Settings, said: Annotations, sheet: Sheet | None, out: Path
) -> None:
    trained, dataset, found = results.trained, results.dataset, results.classifier.found
    kinds = Counter(outcome.kind for of_class in trained.outcomes for outcome in of_class.values())
    worst = min(results.classes, key=lambda score: score.accuracy)
    _say(
        f"Accuracy on {len(dataset.test):,} test images:",
        f"  located       {results.accuracy:.3f}",
        f"  linear-probe  {results.probe_accuracy:.3f}  (a control with no concepts)",
        f"Its worst class is {worst.name}: {round(worst.accuracy * worst.images)} of "
        f"{worst.images} right.",
        f"The model has {len(trained.named):,} named concepts and {len(found):,} found ones. "
        f"{results.named_share:.0%} of the evidence for its answers has a name.",
        f"Phrases shortened to the words that were checked: {kinds['shortened']:,}."
        * bool(kinds["shortened"]),
        f"Phrases not used for their class: {len(results.rejected):,}. The report says why."
        * bool(len(results.rejected)),
        f"Struck: {', '.join(results.struck)}." * bool(results.struck),
    )
    if trained.model.concepts.calibrated:
        _say(
            f"By your answers, at most {100 * settings.alpha.false_presence:g}% of "
            + ("the concepts in the sheet" if said.unbounded else "a class's concepts")
            + " that a new photo lacks are asserted, on average.",
            f"No bound holds for these, which it lacks: {for_classes(said.unbounded)}."
            * bool(said.unbounded),
            f"It leaves out these, which people confirmed and never denied: {', '.join(exempt)}."
            if (exempt := results.exempt(said))
            else "",
        )
    _say("Nobody has checked these concepts against your photos." * (not said.answers))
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
