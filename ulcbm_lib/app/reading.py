"""The first step of a run on a user's images: read and check all that they gave or decided."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.archive import Archive
from ulcbm_lib.app.concept_lists import ConceptLists, choose
from ulcbm_lib.app.found import FoundDecisions
from ulcbm_lib.app.models import read_model
from ulcbm_lib.app.review_files import ReviewFiles, Sheet
from ulcbm_lib.data import limits
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.own import dataset as own
from ulcbm_lib.data.own.layout import Layout
from ulcbm_lib.data.own.splits import FEWEST_TRAINING
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.out import refuse_foreign_results
from ulcbm_lib.method.located.detection import nouns_of
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.pretrained.backbones import Backbones
from ulcbm_lib.pretrained.cluster import require_ray
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.paths import CONCEPTS, MODEL

ANSWERED = 0.8  # of the images, on every listed concept, leaves nothing to ask in a sheet


@dataclass(frozen=True)
class Inputs:
    settings: Settings
    dataset: Dataset
    lists: ConceptLists
    annotations: Annotations
    task: Task
    sheet: Sheet | None  # what to ask the user next
    decisions: FoundDecisions
    archive: Archive
    backbones: Backbones
    earlier_concepts: list[str] | None  # of the model that this run replaces


def read_inputs(settings: Settings, layout: Layout, out: Path) -> Inputs:
    """It writes nothing to `out`."""
    refuse_foreign_results(out / "figures", ["accuracy"], [".csv"])
    if cluster := resources.cluster(settings):
        require_ray(cluster)
    dataset = _dataset(settings, layout, out)
    files = ReviewFiles(out)
    annotations = Annotations(dataset, settings, files)
    lists = choose(list(dataset.class_names), settings, files, annotations.names_concepts)
    annotations.fit_to(lists.pools)
    task = _checked_task(annotations, lists.pools)

    backbones = resources.backbones(settings, settings.of(dataset.name).detector_size)
    if nouns := nouns_of(task):
        backbones.refuse_long(nouns)
    archive = Archive.read(out)
    given = [Path(settings.concepts.file).expanduser()] if settings.concepts.file else []
    decisions = FoundDecisions.read([*given, out / CONCEPTS], dataset.class_names, out, archive)
    decisions.require_encoder(backbones.dino.weights.revision)

    sheet = _sheet(task, lists.pools, annotations, files)
    earlier = _earlier_concepts(out)
    return Inputs(
        settings, dataset, lists, annotations, task, sheet, decisions, archive, backbones, earlier
    )


def _dataset(settings: Settings, layout: Layout, out: Path) -> Dataset:
    source = resources.source_of("own", settings, None, out)
    dataset = resources.subset_of(own.read(layout, source.runs), "own", source)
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
    if any(pools.values()):
        _limit(math.prod(counts), limits.LISTS, "classes times concepts")
    return annotations.task(pools)


def _limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"This run has {count:,} {what}, above the limit of {limit:,}. Use fewer.")


def _sheet(task: Task, pools: Lists, annotations: Annotations, files: ReviewFiles) -> Sheet | None:
    dataset = annotations.dataset
    settings = annotations.settings
    if annotations.checks:
        added = set(annotations.unbounded)
        return files.extended(dataset, pools, settings, annotations.checks, added)
    unanswered = (task.answers >= 0).float().mean(dim=0) < ANSWERED
    if unanswered[task.listed.any(dim=0)].any():
        return files.sheet(dataset, pools, settings)
    return None


def _earlier_concepts(out: Path) -> list[str] | None:
    with suppress(OSError, InputError, KeyError):
        return list(read_model(out / "own" / MODEL)[0]["concepts"])
    return None
