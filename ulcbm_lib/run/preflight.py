"""Which notebooks a run executes, and all that can be checked before the first."""

import math
import sys
from importlib.util import find_spec
from pathlib import Path

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.pretrained.cluster import require_ray
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import inputs, stored
from ulcbm_lib.run.checked import read_checks
from ulcbm_lib.run.figures import FIGURES
from ulcbm_lib.run.out import refuse_foreign_results
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import AUDIT, PAPERS, SPEED, STAGES, paper_of, runs_on
from ulcbm_lib.study.truth import require_phrases

MIN_TRAINING_IMAGES = 10


def stages_for(dataset: str, settings: Settings) -> list[str]:
    """The notebooks that a run executes on a data set."""
    if stored.obstacle(dataset, settings):
        return []
    appendix = {"none": (), "audit": AUDIT, "all": tuple(STAGES)}[settings.appendix]
    return [
        stage
        for stage in STAGES
        if paper_of(stage) in settings.papers and runs_on(stage, dataset)
        if stage in (*appendix, *PAPERS["located"]) or not stage.startswith("appendix/")
        if stage != SPEED or _benchmarks(dataset, settings)
    ]


def _benchmarks(dataset: str, settings: Settings) -> bool:
    """It runs once, on photographs if there are any, and only for the models that it knows."""
    fitting = [name for name in settings.datasets if runs_on(SPEED, name)]
    first = min(fitting, key=lambda name: bool(spec_of(name).generator))
    models = settings.encoder.backend, settings.detector.backend
    return models == ("siglip", "owlvit") and dataset == first


def load_datasets(settings: Settings, data: Path | None, out: Path) -> list[Dataset]:
    """The data sets that have a notebook to run. It reads all else that those will read too."""
    datasets = []
    for name in settings.datasets:
        if not (stages := stages_for(name, settings)):
            continue
        spec, source = spec_of(name), inputs.source_of(name, settings, data, out)
        datasets.append(dataset := inputs.load_dataset(name, source))
        if "01_concepts" in stages:
            inputs.given_answers(dataset, settings, source)
            if spec.labo:
                spec.labo(dataset, source)
        if spec.truth and "appendix/concept_truth" in stages:
            spec.truth(dataset, source)
        if spec.attributes and {"appendix/audit", "06_uncertainty"} & set(stages):
            attributes = spec.attributes(dataset, source)
            if "appendix/audit" in stages:
                require_phrases(attributes)
    if not datasets:
        raise InputError(
            stored.obstacle(settings.datasets[0], settings)
            or f"{settings.papers[0]} does not run on {', '.join(settings.datasets)}. "
            "Change papers or datasets."
        )
    return datasets


def check(settings: Settings, datasets: list[Dataset], out: Path) -> None:
    grounded = [d for d in datasets if "02_grounding" in stages_for(d.name, settings)]
    if settings.checked and len(grounded) > 1:
        raise InputError(
            f"{settings.checked} can serve one data set, and this run has {len(grounded)}. "
            "Choose it with --set datasets=NAME."
        )
    for dataset in datasets:
        if "03_calibration" in stages_for(dataset.name, settings):
            _check_size(dataset, settings)
    for dataset in grounded:
        if checks := read_checks(dataset, settings, out):
            print(checks.summary, file=sys.stderr)
    refuse_foreign_results(out / "figures", FIGURES)
    pick_device(settings.device)
    if cluster := inputs.cluster(settings):
        require_ray(cluster)
    if any(SPEED in stages_for(d.name, settings) for d in datasets) and not find_spec("glm_saga"):
        raise InputError(
            "appendix=all runs the benchmark, which needs a peer. "
            "Install it with: python -m pip install glm-saga==0.1.2"
        )
    if grounded:  # these find the models and load nothing, so a wrong name stops the run now
        inputs.encoder(settings)
        inputs.detector(settings)
    for name in settings.datasets:
        if problem := stored.obstacle(name, settings):
            print(f"Left out: {problem}", file=sys.stderr)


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
