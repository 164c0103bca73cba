"""How long a run on a user's images will take: the work that is left, at this machine's speed."""

import time
from collections.abc import Mapping, Sequence

import torch

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.pretrained.cached import CachedDetector, CachedEncoder
from ulcbm_lib.run.settings import Settings

# Floating-point operations of the default models, and the share of a matrix product's rate that
# they reach. The rest was timed on two cores.
ENCODER, DETECTOR_AT_768, EFFICIENCY = 35e9, 110e9, 0.65
ANSWER_SECONDS, NOTEBOOK_SECONDS, TRIAL_SECONDS = 7, 12, 4


def seconds_left(
    dataset: Dataset,
    pools: Mapping[str, Sequence[str]] | None,
    settings: Settings,
    encoder: CachedEncoder,
    detector: CachedDetector,
) -> tuple[int, float]:
    """The images left to ground, and the seconds. `pools` is None until the LLM has answered."""
    train, answers, ungrounded = dataset.train, 0, len(dataset.train)
    if pools is None:
        questions = settings.of(dataset.name).questions
        answers = len(dataset.class_names) * len(questions) * settings.concepts.repeats
    else:
        own = [pools[dataset.class_names[label]] for label in train.classes]
        ungrounded = detector.missing(train.pictures, own, best_boxes)
    # A picture with new boxes is encoded again, in the pass that also gives its embedding.
    passes = max(encoder.missing(train.pictures), ungrounded * settings.verifies)
    passes += encoder.missing(dataset.test.pictures)
    operations = passes * ENCODER + ungrounded * DETECTOR_AT_768 * (detector.size / 768) ** 2
    training = (settings.trials + 4) * TRIAL_SECONDS * max(1, len(dataset.class_names) / 15)
    fixed = answers * ANSWER_SECONDS + 5 * NOTEBOOK_SECONDS + training
    return ungrounded, fixed + operations / (
        EFFICIENCY * _rate(encoder.model.device, encoder.model.dtype)
    )


def in_words(seconds: float) -> str:
    minutes = max(2, round(seconds / 60))
    return f"{minutes} minutes" if minutes < 120 else f"{minutes / 60:.1f} hours"


def _rate(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second, in the best of a few matrix products."""
    side, times = 1024 if device.type == "cpu" else 4096, []
    matrix = torch.ones(side, side, device=device, dtype=dtype)
    for _ in range(4):
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        times.append(time.perf_counter() - start)
    return 2 * side**3 / min(times)
