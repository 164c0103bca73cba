"""The usual way of doing each step. A speed-up counts only if both sides give the same answer."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers
from glm_saga.elasticnet import IndexedTensorDataset, train_saga
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from torch.utils.flop_counter import FlopCounterMode

from tools.benchmark.ours import Workload
from tools.benchmark.timing import Race, race
from ulcbm_lib.method.bottleneck import Linear, Scaler
from ulcbm_lib.method.calibration import calibrate
from ulcbm_lib.method.elastic_net import L1_SHARE, elastic_net
from ulcbm_lib.method.losses import loss_curves
from ulcbm_lib.method.splits import stream
from ulcbm_lib.pretrained.hub import load

PENALTIES = (0.02, 0.007)  # the second is VLG-CBM's
BISECTIONS = 30  # a coarser search misses the threshold
Row = dict[str, Any]


def races(work: Workload) -> list[Row]:
    return [*grounding(work), encoding(work), sparse_path(work), calibration(work)]


def _row(task: str, baseline: str, timed: Race, size: str, gap: float, tolerance: float) -> Row:
    if not gap <= tolerance:
        raise AssertionError(f"{task} differs from {baseline} by {gap:.3g}")
    row = {"task": task, "baseline": baseline, **timed.summary(), "work": size}
    return row | {"difference": float(gap), "tolerance": tolerance}


def grounding(work: Workload) -> Iterator[Row]:
    pinned = work.detector.model.weights.pinned
    device = work.run.device
    processor = load("AutoProcessor", pinned)
    owlvit = load("AutoModelForZeroShotObjectDetection", pinned).to(device)
    parts = {"tokenizer": processor.tokenizer, "image_processor": processor.image_processor}
    pipeline = transformers.pipeline("zero-shot-object-detection", owlvit, device=device, **parts)

    def hf_pipeline(images: Tensor) -> Tensor:
        best: list[float] = []
        for picture, pool in zip(work.pictures(images), work.phrases(images), strict=True):
            found = pd.DataFrame(pipeline(picture.open(), candidate_labels=pool, threshold=0))
            best += list(found.groupby("label")["score"].max()[pool])
        return torch.tensor(best)

    @torch.no_grad()
    def one_pass(images: Tensor) -> Tensor:
        best = []
        for batch in images.split(work.detector.batch):
            opened = [picture.open() for picture in work.pictures(batch)]
            pools = work.phrases(batch)
            tokens = processor(text=pools, images=opened, return_tensors="pt").to(device)
            found = owlvit(**tokens).logits.amax(dim=1).sigmoid().cpu()
            best += [row[: len(pool)] for row, pool in zip(found, pools, strict=True)]
        return torch.cat(best)

    for name, peer, count, repeats in (
        ("hf-pipeline", hf_pipeline, 2, 3),
        ("one-pass", one_pass, 6, 5),
    ):
        images = work.some(count)
        sides = partial(work.ground, images), partial(peer, images)
        timed = race(*sides, repeats, warm_up=partial(peer, images[:1]))
        ours, theirs = timed.outputs
        size = f"{count} images at 768 px, {len(ours)} phrases"
        yield _row("grounding", name, timed, size, (ours - theirs).abs().max(), 0.03)


def encoding(work: Workload) -> Row:
    """Also against bare matrix products in our precision, which no model can beat."""
    pinned = work.encoder.model.weights.pinned
    device = work.run.device
    resize = load("AutoProcessor", pinned)
    siglip = load("AutoModel", pinned).to(device).vision_model
    side = 2048 if device.type == "cpu" else 8192
    count = 30
    matrix = torch.randn(side, side).to(device, work.encoder.model.dtype)

    @torch.no_grad()
    def plain(images: Tensor) -> Tensor:
        found = []
        for batch in images.split(work.encoder.model.batch):
            opened = [picture.open() for picture in work.pictures(batch)]
            pixels = resize(images=opened, return_tensors="pt").pixel_values.to(device)
            found.append(normalize(siglip(pixels).pooler_output).cpu())
        return torch.cat(found)

    def products() -> list[float]:
        return [float((matrix @ matrix)[0, 0]) for _ in range(count)]

    images = work.some(3 * work.encoder.model.batch)
    timed = race(partial(work.encode, images), partial(plain, images), 5)
    siglip.requires_grad_(False).set_attn_implementation("eager")  # so that attention is counted
    with FlopCounterMode(display=False) as counter:
        plain(images[:1])
    bare = race(partial(work.encode, images), products, 7).summary()
    operations = count * 2 * side**3
    gap = 1 - (timed.outputs[0] * timed.outputs[1]).sum(dim=1).min()
    return _row("encoding", "plain", timed, f"{len(images)} images", gap, 0.001) | {
        "share_of_peak": bare["speedup"] * len(images) * counter.get_total_flops() / operations,
        "peak_gflops": operations / bare["baseline_seconds"] / 1e9,
    }


def sparse_path(work: Workload) -> Row:
    logits = work.g(work.examples.embeddings)
    classes = work.classes
    device = work.run.device
    concepts = Scaler.of(logits)(logits)
    shape = (work.examples.class_count, logits.shape[1])

    def objective(layer: Linear, penalty: float) -> float:
        weight = layer.weight.double()
        net = L1_SHARE * weight.abs().sum() + (1 - L1_SHARE) / 2 * weight.square().sum()
        return float(cross_entropy(layer(concepts).double(), classes) + penalty * net)

    def newton() -> Iterator[Linear]:
        layer = Linear(torch.zeros(shape), torch.zeros(shape[0])).to(device)
        for penalty in PENALTIES:
            l1 = L1_SHARE * penalty
            l2 = (1 - L1_SHARE) * penalty
            layer = elastic_net(concepts.to(device), classes.to(device), layer, l1, l2)
            yield layer.to("cpu")

    def glm_saga(epochs: int) -> Iterator[Linear]:
        indexed = IndexedTensorDataset(concepts, classes)
        loader = torch.utils.data.DataLoader(indexed, 512, True, generator=stream(0, 0, "saga"))
        layer = torch.nn.Linear(shape[1], shape[0], device=device)
        state = None
        layer.weight.data.zero_()
        layer.bias.data.zero_()
        for penalty in PENALTIES:
            with (
                contextlib.redirect_stdout(io.StringIO()),
                warnings.catch_warnings(action="ignore"),
            ):
                state = train_saga(
                    layer, loader, 0.1, epochs, penalty, L1_SHARE, False, state=state
                )
            yield Linear(layer.weight.clone(), layer.bias.clone()).to("cpu")

    timed = race(lambda: [*newton()], lambda: [*glm_saga(2000)], 2, lambda: [*glm_saga(5)])
    pairs = zip(*timed.outputs, PENALTIES, strict=True)
    gap = max(
        objective(ours, penalty) - objective(theirs, penalty) for ours, theirs, penalty in pairs
    )
    size = f"{len(concepts)} images, {shape[1]} concepts, {shape[0]} classes, 2 penalties"
    return _row("sparse_path", "glm-saga", timed, size, gap, 1e-4)


def calibration(work: Workload) -> Row:
    samples = work.calibrated.calibration
    alpha = work.calibrated.alpha

    def exact() -> list[float]:
        curves = loss_curves(work.scores, work.examples.embeddings, work.classes, work.pools)
        return [calibrate(curves[sample], alpha).threshold for sample in samples]

    timed = race(exact, lambda: [_bisection(work, sample.numpy()) for sample in samples], 9)
    disagreements = sum(
        int(((work.scores[sample] >= ours) != (work.scores[sample] >= theirs)).sum())
        for sample, ours, theirs in zip(samples, *timed.outputs, strict=True)
    )
    size = f"{len(samples)} trials of {samples.shape[1]} images"
    return _row("calibration", "bisection", timed, size, disagreements, 0)


def _bisection(work: Workload, sample: np.ndarray) -> float:
    """The paper's search. Each step computes a loss anew, from similarities computed once."""
    members = work.pools.members.numpy()
    texts = work.pools.texts.double().numpy()
    y = work.classes.numpy()[sample]
    scores = work.scores.numpy()[sample]
    n = len(sample)
    real = members >= 0  # [classes, largest pool]
    phi = ((1 - texts[members] @ texts[members].mT) / 2 * (real[:, :, None] & real[:, None]))[y]
    sims = (1 + work.examples.embeddings.double().numpy()[sample] @ texts.T)[:, members] * real
    of_class = sims[range(n), y]
    spread = phi.sum(axis=(1, 2))
    rival = (sims.sum(axis=(1, 2)) - of_class.sum(axis=1)) / (len(members) - 1)
    losses: dict[str, Any] = {
        "dis": lambda kept: 1 - (of_class * kept).sum(axis=1) / rival,
        "cov": lambda kept: np.where(kept[:, None], phi, 1).min(axis=2).mean(axis=1, where=real[y]),
        "div": lambda kept: 1 - (phi * kept[:, None] * kept[..., None]).sum(axis=(1, 2)) / spread,
    }
    thresholds = []
    for name, level in work.calibrated.alpha.items():
        low = 0.0
        high = 1.0
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            passes = losses[name](scores >= middle).clip(0, 1).mean() <= level - (1 - level) / n
            low, high = (middle, high) if passes else (low, middle)
        thresholds.append(low)
    return min(thresholds)
