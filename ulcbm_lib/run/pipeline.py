"""A whole run: check the inputs, execute every notebook on every data set, write the manifest."""

import math
import os
import platform
import sys
import time
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from ulcbm_lib.data import cub_colours
from ulcbm_lib.data.concept_file import read_pools
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import inputs, own, truth
from ulcbm_lib.run.cluster import require_ray
from ulcbm_lib.run.figures import FIGURES
from ulcbm_lib.run.files import FORMAT, write_bytes, write_json
from ulcbm_lib.run.models import CachedDetector, CachedEncoder
from ulcbm_lib.run.out import finish, refuse_foreign_results, unfinished
from ulcbm_lib.run.places import MANIFEST, SETTINGS, cache_root
from ulcbm_lib.run.report import write_report
from ulcbm_lib.run.runner import NOTEBOOKS, execute
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import SPEED, Stages, stages_for

PACKAGES = (
    *("ulcbm", "torch", "torchvision", "transformers", "open_clip_torch", "groundingdino-py"),
    *("timm", "numpy", "scikit-learn", "pillow"),
)
MIN_TRAINING_IMAGES = 10


def load_datasets(settings: Settings, data: Path | None, out: Path) -> list[Dataset]:
    """The data sets that have a notebook to run. It reads all else that those will read too."""
    stages = {str(name): stages_for(name, settings) for name in settings.datasets}
    if not any(stages.values()):
        raise InputError(
            f"{settings.papers[0]} does not run on {', '.join(stages)}. Change papers or datasets."
        )
    datasets = [inputs.load_dataset(name, settings, data, out) for name in stages if stages[name]]
    for dataset in datasets:
        if "01_concepts" in stages[dataset.name]:
            inputs.labo_sentences(dataset, data)
            if settings.concepts.file:
                read_pools(Path(settings.concepts.file).expanduser(), dataset.class_names)
            elif settings.concepts.source == "published":
                inputs.published_answers(dataset, data)
        if dataset.name == "cub" and "appendix/audit" in stages["cub"]:
            cub_colours.phrases(inputs.load_attributes(dataset, data).names)
        if "06_uncertainty" in stages[dataset.name]:
            inputs.load_attributes(dataset, data)
    return datasets


def run_all(settings: Settings, datasets: list[Dataset], data: Path | None, out: Path) -> None:
    grounded = [d for d in datasets if "02_grounding" in stages_for(d.name, settings)]
    if settings.checked and len(grounded) > 1:
        raise InputError(
            f"{settings.checked} can serve one data set, and this run has {len(grounded)}. "
            "Choose it with --set datasets=NAME."
        )
    for dataset in grounded:
        _check_size(dataset, settings)
        checks = truth.read_checks(dataset, settings, out)
        if checks:
            print(checks.summary, file=sys.stderr)
    refuse_foreign_results(out / "figures", FIGURES)
    device = pick_device(settings.device)
    if settings.engine == "ray":
        require_ray(settings)
    if any(SPEED in stages_for(d.name, settings) for d in datasets) and not find_spec("glm_saga"):
        raise InputError(
            "appendix=all runs the benchmark, which needs a peer. "
            "Install it with: python -m pip install glm-saga==0.1.2"
        )
    if settings.images:
        own.announce(datasets[0], settings, out)
    elif grounded:
        # These find the models and load nothing, so a wrong name stops the run before its work.
        CachedEncoder(settings, cache_root())
        CachedDetector(settings, settings.of(grounded[0].name).detector_size, cache_root())
    with unfinished(out) as work:
        text = f"# format {FORMAT}\n{yaml.safe_dump(settings.model_dump(), sort_keys=False)}"
        write_bytes(work / SETTINGS, text.encode())
        parameters = {
            "profile": str(out.resolve() / SETTINGS),
            "data": data and str(data.resolve()),
            "out": str(out.resolve()),
        }
        manifest = {
            "settings": settings.model_dump(),
            "versions": {"python": platform.python_version()}
            | {name: metadata.version(name) for name in PACKAGES},
            "machine": {
                "architecture": platform.machine(),
                "cores": os.cpu_count(),
                "device": str(device),
            },
            "datasets": {
                dataset.name: _run_dataset(dataset, settings, out, work, parameters)
                for dataset in datasets
            },
        }
        sheet = own.sheet_for(datasets[0], settings, out, work) if settings.images else None
        write_report(settings, datasets, work, sheet)
        write_json(work / MANIFEST, manifest)
        finish(out, FIGURES)
        if settings.images:
            own.hand_out(datasets[0], settings, out, out)
            own.summarise(datasets[0], settings, out, sheet)


def _run_dataset(
    dataset: Dataset, settings: Settings, out: Path, work: Path, parameters: dict[str, Any]
) -> dict[str, Any]:
    seconds = {}
    models: dict[str, Any] = {}
    stages = stages_for(dataset.name, settings)
    for number, stage in enumerate(stages, start=1):
        print(f"{dataset.name} [{number}/{len(stages)}] {stage}", file=sys.stderr, flush=True)
        start = time.monotonic()
        particular = {"dataset": dataset.name, "changes": {}}
        execute(
            NOTEBOOKS / f"{stage}.ipynb",
            work / dataset.name / f"{stage}.ipynb",
            parameters | particular,
        )
        seconds[stage] = round(time.monotonic() - start)
        values = Stages(work / dataset.name).record(stage)["values"]
        models |= values.get("models", {})
        if stage == "01_concepts":  # a wrong concept stops the run before the detector's pass
            truth.checked_labels(dataset, settings, values["pools"], out)
            if settings.images:
                own.check_pools(dataset, settings, out, work)
    return {"fingerprint": dataset.fingerprint(), "models": models, "seconds": seconds}


def _check_size(dataset: Dataset, settings: Settings) -> None:
    calibration = round(settings.calibration_share * len(dataset.train))
    source = settings.images or dataset.name
    audited = "appendix/audit" in stages_for(dataset.name, settings)
    for name, level in sorted(settings.alpha, key=lambda item: item[1]):
        controls = (name == "false_presence") == (settings.control == "false_presence")
        from_file = name == "false_presence" and settings.checked
        if (audited or (controls and not from_file)) and calibration < images_needed(level):
            raise InputError(
                f"alpha.{name}={level} needs at least {images_needed(level)} calibration images, "
                f"and {source} gives {calibration}. Use "
                f"{math.ceil(images_needed(level) / settings.calibration_share)} training images, "
                "or raise the level."
            )
    if len(dataset.train) - calibration < MIN_TRAINING_IMAGES:
        raise InputError(
            f"{source} leaves {len(dataset.train) - calibration} images for training, "
            f"and needs {MIN_TRAINING_IMAGES}. Use more images, or lower calibration_share."
        )
