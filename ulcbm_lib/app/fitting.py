"""A run on a user's images: `located`, from the exported cells, in this process."""

import math
import time
from contextlib import nullcontext
from pathlib import Path

from ulcbm_lib import limits
from ulcbm_lib.app import messages, report
from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.concept_lists import ConceptLists, choose
from ulcbm_lib.app.found import FoundDecisions, remembered
from ulcbm_lib.app.inputs import own
from ulcbm_lib.app.inputs.layout import Layout
from ulcbm_lib.app.inputs.splits import FEWEST_TRAINING
from ulcbm_lib.app.results import store_results
from ulcbm_lib.app.review_files import ReviewFiles, Sheet
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.found import covers_for
from ulcbm_lib.method.located.named import nouns_of
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.training import Trained, train_located
from ulcbm_lib.places import CONCEPTS, MANIFEST
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.pretrained.cluster import connected, require_ray
from ulcbm_lib.run import inputs
from ulcbm_lib.run.figures import FIGURES
from ulcbm_lib.run.manifest import write_manifest, write_settings
from ulcbm_lib.run.out import refuse_foreign_results
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.staging import finish, unfinished

ANSWERED = 0.8  # of the images, on every listed concept, leaves nothing to ask in a sheet


def run_own(settings: Settings, layout: Layout, given: Lists | None, out: Path) -> None:
    """All input is read and checked before the folder `out` is touched."""
    started = time.monotonic()
    dataset, files = _load(settings, layout, out), ReviewFiles(out)
    annotations = Annotations(dataset, settings, files)
    lists = choose(given, list(dataset.class_names), settings, files, annotations.names_concepts)
    annotations.fit_to(lists.pools)
    task = _checked_task(annotations, lists.pools)
    backbones = inputs.backbones(settings, settings.of(dataset.name).detector_size)
    beside = Path(settings.concepts.file or out / CONCEPTS).expanduser().parent
    decisions = FoundDecisions.read(lists.decisions, [out, beside], backbones.dino)
    models = {"patches": backbones.dino.identity()}
    if nouns := nouns_of(task):
        backbones.refuse_long(nouns)
        models["detector"] = backbones.detector.identity
    photos = FeatureDataset(backbones, dataset.train.pictures, settings.seed)
    messages.announce(dataset, settings, [*lists.notes, *annotations.notes])

    with unfinished(out) as work:
        if given and not settings.concepts.file:  # so that settings.yaml repeats this run
            file = settings.concepts.model_copy(update={"file": str((out / CONCEPTS).absolute())})
            settings = settings.model_copy(update={"concepts": file})
        write_settings(settings, work)
        sheet = _sheet(task, lists.pools, annotations, files)
        if not (out / MANIFEST).exists():  # so that a person can start on them during the run
            _write_for_review(lists, {}, annotations, sheet, files)
        trained = _train(photos, task, annotations, decisions)
        results = store_results(trained, decisions, dataset, photos, settings, lists.source, work)
        report.write(results, annotations, sheet, files.struck(lists.pools), photos, work)
        seconds = {"located": round(time.monotonic() - started)}
        record = {"fingerprint": dataset.fingerprint(), "models": models, "seconds": seconds}
        write_manifest(settings, {dataset.name: record}, work)
        finish(out, FIGURES, watched=".csv")
        _write_for_review(lists, results.classifier.model.about["found"], annotations, sheet, files)
    messages.summarise(results, annotations, sheet, out)


def _load(settings: Settings, layout: Layout, out: Path) -> Dataset:
    refuse_foreign_results(out / "figures", ["accuracy"], [".csv"])
    if cluster := inputs.cluster(settings):
        require_ray(cluster)
    source = inputs.source_of("own", settings, None, out)
    dataset = inputs.subset_of(own.read(layout, source.runs), "own", source)
    if len(dataset.train) < FEWEST_TRAINING:
        raise InputError(
            f"{settings.images} gives {len(dataset.train)} training images, and needs "
            f"{FEWEST_TRAINING}. Add images."
        )
    return dataset


def _checked_task(annotations: Annotations, pools: Lists) -> Task:
    counts = len(pools), len(annotations.concepts)
    _limit(len(annotations.concepts), limits.CONCEPTS, "concepts")
    cells = len(annotations.dataset.train) * sum(counts)
    _limit(cells, limits.CELLS, "training images times classes and concepts")
    _limit(any(pools.values()) * math.prod(counts), limits.LISTS, "classes times concepts")
    return annotations.task(pools)


def _limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"This run has {count:,} {what}, above the limit of {limit:,}. Use fewer.")


def _sheet(task: Task, pools: Lists, annotations: Annotations, files: ReviewFiles) -> Sheet | None:
    given = annotations.dataset, pools, annotations.settings
    if annotations.checks:
        return files.extended(*given, annotations.checks, set(annotations.unbounded))
    unanswered = (task.answers >= 0).float().mean(dim=0) < ANSWERED
    return files.sheet(*given) if unanswered[task.listed.any(dim=0)].any() else None


def _train(
    photos: FeatureDataset, task: Task, annotations: Annotations, decisions: FoundDecisions
) -> Trained:
    """One instance of Ray serves all the passes."""
    dataset, cluster = annotations.dataset, photos.backbones.cluster
    with connected(cluster.address) if cluster else nullcontext():
        if struck := decisions.joined(decisions.struck):
            photos = photos.painted(covers_for(photos, struck, Config()))
        messages.estimate(dataset, photos, bool(nouns_of(task)))
        photos.backbones.patches.prepare([*photos.as_encoded(), *dataset.test.pictures])
        bound, kept = annotations.bound(), decisions.joined(decisions.kept)
        return train_located(photos, task, Config(), photos.seed, bound, kept, find=remembered)


def _write_for_review(
    lists: ConceptLists,
    found: dict[str, str],
    annotations: Annotations,
    sheet: Sheet | None,
    files: ReviewFiles,
) -> None:
    dataset = annotations.dataset
    if found or any(lists.pools.values()):
        files.write_pools(lists.pools, lists.source, found)
    if sheet:
        files.write_sheet(sheet, dataset, lists.pools)
    if annotations.checks:
        files.note([dataset.train.pictures[i] for i in annotations.checked_images], dataset)
