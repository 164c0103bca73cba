"""Our side of the benchmark. A timed pass starts from image files and an empty cache."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from tools.benchmark.timing import cost
from ulcbm_lib.data.images import Picture
from ulcbm_lib.method.augmentation import plan_pastes
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.method.calibration import calibrate
from ulcbm_lib.method.losses import Pools, loss_curves
from ulcbm_lib.method.sparsity import sparse_bottlenecks
from ulcbm_lib.method.splits import stream
from ulcbm_lib.method.training import train_concept_layer, train_jointly
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.records import Calibrated, Candidates, Detections
from ulcbm_lib.settings import resources

NOISE = 0.003  # on the embedding of an image that is drawn again
Job = Callable[[], Any]


class Workload:
    """The results of notebooks 01 to 03, and the models, loaded beforehand."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.pooled = run.load(Candidates)
        self.calibrated = run.load(Calibrated)
        grounded = run.load(Detections)
        self.classes = torch.tensor(run.dataset.train.classes)
        self.pools = Pools.of(self.pooled.texts, self.pooled.members)
        self.examples = Examples(grounded.embeddings, self.classes)
        self.boxes = grounded.boxes
        self.scores = grounded.boxes[:, :, 0, 4].double()
        self.labels = self.pools.spread(self.scores >= self.calibrated.thresholds[0], self.classes)
        self.encoder = run.encoder
        self.detector = resources.detector(run.settings, 768)
        self.g = train_concept_layer(self.examples, self.labels, run.schedule(0))

    def some(self, count: int) -> Tensor:
        return torch.linspace(0, len(self.classes) - 1, count).long()

    def pictures(self, images: Tensor) -> list[Picture]:
        return [self.run.dataset.train.pictures[image] for image in images]

    def phrases(self, images: Tensor) -> list[list[str]]:
        return [self.pooled.pools[label] for label in self.classes[images]]

    def ground(self, images: Tensor) -> Tensor:
        with tempfile.TemporaryDirectory() as folder:
            detector = replace(self.detector, cache_root=Path(folder))
            boxes = detector.ground(self.pictures(images), self.phrases(images), best_boxes)
        return boxes[:, :, 0, 4][boxes[:, :, 0, 4] >= 0]

    def encode(self, images: Tensor) -> Tensor:
        with tempfile.TemporaryDirectory() as folder:
            return replace(self.encoder, cache_root=Path(folder)).images(self.pictures(images))

    def later_stage(self, stage: str, count: int) -> Job:
        """A step after the models, on images that are drawn again and again."""
        settings = self.run.settings
        generator = stream(self.run.settings.seed, 0, "benchmark")
        images = torch.randint(len(self.classes), (count,), generator=generator)
        noise = NOISE * torch.randn(count, self.examples.embeddings.shape[1], generator=generator)
        drawn = Examples(normalize(self.examples.embeddings[images] + noise), self.classes[images])
        given = self.scores[images], drawn.embeddings, drawn.classes, self.pools
        where = torch.arange(count), drawn.classes, self.pools, self.boxes[images]
        how = self.calibrated.thresholds[0], lambda _: (224, 224), settings.augmentation, generator
        jobs: dict[str, Job] = {
            "calibration": lambda: calibrate(loss_curves(*given), self.calibrated.alpha),
            "pasting": lambda: plan_pastes(*where, *how),
            "training": lambda: train_jointly(drawn, self.labels[images], self.run.schedule(0)),
            "sparse_path": lambda: sparse_bottlenecks(self.g, drawn, settings.training.nec),
        }
        return jobs[stage]


def scaling(work: Workload) -> Iterator[dict[str, Any]]:
    yield from _growth("encoding", lambda count: partial(work.encode, work.some(count)), 24)
    yield from _growth("grounding", lambda count: partial(work.ground, work.some(count)), 6)
    for stage in "calibration", "pasting", "training", "sparse_path":
        yield from _growth(stage, partial(work.later_stage, stage), 1500)


def _growth(stage: str, job: Callable[[int], Job], count: int) -> Iterator[dict[str, Any]]:
    """The small size runs before and after the large one."""
    small = job(count)
    large = job(10 * count)
    small()
    before = cost(small)
    measured = cost(large)
    after = cost(small)
    seconds = statistics.mean([before["seconds"], after["seconds"]])
    yield {"stage": stage, "images": count, **before, "seconds": seconds}
    yield {"stage": stage, "images": 10 * count, **measured}
