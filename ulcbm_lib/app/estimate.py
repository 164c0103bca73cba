"""How long a run will take: the work that is left, at this machine's speed."""

import time
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import torch

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.method.probcbm.baselines import MODELS
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.places import UNFINISHED
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder
from ulcbm_lib.pretrained.hub import pick_device, pick_dtype
from ulcbm_lib.run import inputs
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages

# Floating-point operations for one image, and the share of a matrix product's rate that the models
# reach. A detector's are at 768 px, and a trunk's are for a step of training.
ENCODING, GROUNDING = {"open_clip": 10e9}, {"grounding_dino": 1600e9}
OTHER_ENCODING, OTHER_GROUNDING, EFFICIENCY = 35e9, 110e9, 0.75
TRUNK = {"all": 11e9, "last_stage": 4.5e9, "last_block": 2.6e9, None: 0.05e9}
ANSWER_SECONDS, NOTEBOOK_SECONDS, TRIAL_SECONDS = 7, 12, 4  # timed on two cores


def seconds_left(
    dataset: Dataset,
    pools: Mapping[str, Sequence[str]] | None,
    settings: Settings,
    encoder: CachedEncoder,
    detector: CachedDetector,
) -> float:
    """For notebooks 01 to 05. `pools` is None until the LLM has answered."""
    train, answers, ungrounded = dataset.train, 0, len(dataset.train)
    if pools is None:
        asks = settings.concepts.source != "published"
        questions = settings.of(dataset.name).questions
        answers = asks * len(dataset.class_names) * len(questions) * settings.concepts.repeats
    else:
        own = [pools[dataset.class_names[label]] for label in train.classes]
        ungrounded = detector.missing(train.pictures, own, best_boxes)
    # A picture with new boxes is encoded again, in the pass that also gives its embedding.
    passes = max(encoder.missing(train.pictures), ungrounded * settings.verifies)
    passes += encoder.missing([*dataset.extra.pictures, *dataset.test.pictures])
    grounding = GROUNDING.get(detector.backend, OTHER_GROUNDING) * (detector.size / 768) ** 2
    operations = passes * ENCODING.get(encoder.backend, OTHER_ENCODING) + ungrounded * grounding
    fixed = answers * ANSWER_SECONDS + 5 * NOTEBOOK_SECONDS + _training(dataset, settings)
    return fixed + _seconds(operations, settings)


def whole_run(
    settings: Settings, datasets: Sequence[Dataset], data: Path | None, out: Path
) -> float:
    """In seconds, without the notebooks that the setting `appendix` adds."""
    seconds = 0.0
    for dataset in datasets:
        stages = stages_for(dataset.name, settings)
        if "02_grounding" in stages:
            size = settings.of(dataset.name).detector_size
            models = inputs.encoder(settings), inputs.detector(settings, size)
            seconds += seconds_left(dataset, _last_pools(dataset, out), settings, *models)
        elif "05_training" in stages:
            seconds += 2 * NOTEBOOK_SECONDS + _training(dataset, settings)
        if "appendix/located" in stages:
            seconds += _seconds(_located(dataset, settings), settings)
            seconds += 2 * NOTEBOOK_SECONDS + 8 * _training(dataset, settings)
        if "06_uncertainty" in stages:
            operations = _probcbm(dataset, settings, data, out)
            seconds += 2 * NOTEBOOK_SECONDS + _seconds(operations, settings)
    return seconds


def _located(dataset: Dataset, settings: Settings) -> float:
    """Operations. An image gets its patches after the detector has seen it."""
    missing = inputs.sight(settings).patches.missing
    train, test = (len(missing(split.pictures)) for split in (dataset.train, dataset.test))
    grounding = OTHER_GROUNDING * (settings.of(dataset.name).detector_size / 768) ** 2
    return 2 * (train + test) * OTHER_ENCODING + train * grounding


def _probcbm(dataset: Dataset, settings: Settings, data: Path | None, out: Path) -> float:
    """Operations. Even a stored model reads the test images, clean and altered."""
    source = inputs.source_of(dataset.name, settings, data, out)
    bench = inputs.workbench(dataset, settings, source, out, pick_device(settings.device), {})
    models = list(product(MODELS, range(settings.probcbm.trials)))
    new = sum(not bench.has(kind, trial, train_model, augment) for kind, trial in models)
    steps = new * bench.recipe.epochs * len(dataset.train) + len(models) * len(dataset.test)
    return float(steps * TRUNK[getattr(bench.recipe, "trained", None)])


def _last_pools(dataset: Dataset, out: Path) -> dict[str, list[str]] | None:
    """Those of the run that was stopped, or else of the last that finished."""
    for folder in out / UNFINISHED, out:
        record = Stages(folder / dataset.name).record("01_concepts")
        if len(pools := record.get("values", {}).get("pools", ())) == len(dataset.class_names):
            return dict(zip(dataset.class_names, pools, strict=True))
    return None


def _training(dataset: Dataset, settings: Settings) -> float:
    size = max(1, len(dataset.class_names) / 15) * max(1, len(dataset.train) / 1500)
    return (settings.trained_trials + 4 * settings.training.folds) * TRIAL_SECONDS * size


def in_words(seconds: float) -> str:
    minutes = max(2, round(seconds / 60))
    return f"{minutes} minutes" if minutes < 120 else f"{minutes / 60:.1f} hours"


def _seconds(operations: float, settings: Settings) -> float:
    """By the best of a few matrix products."""
    device = pick_device(settings.device)
    dtype = pick_dtype(settings.precision, device)
    side, times = 1024 if device.type == "cpu" else 4096, []
    matrix = torch.ones(side, side, device=device, dtype=dtype)
    for _ in range(4):
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        times.append(time.perf_counter() - start)
    return operations * min(times) / (2 * side**3 * EFFICIENCY)
