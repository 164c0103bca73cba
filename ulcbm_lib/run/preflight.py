"""Which notebooks a run executes, and all that can be checked before the first."""

import math
import sys
from pathlib import Path

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.out import refuse_foreign_results
from ulcbm_lib.method.calibration import images_needed
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.pretrained.cluster import require_ray
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import inputs, stored
from ulcbm_lib.run.stages import LABEL_TRUTH, STAGES, paper_of, runs_on
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.schema import Settings

MIN_TRAINING_IMAGES = 10
ON_REQUEST = {  # the values of the setting `appendix` that ask for a notebook
    "appendix/prob_ulcbm": ("all",),
    "appendix/explanations": ("checks", "all"),
    "appendix/backbone": ("checks", "all"),
    "appendix/trunks": ("checks", "all"),
    "appendix/ablations": ("all",),
}


def stages_for(dataset: str, settings: Settings) -> list[str]:
    """The notebooks that a run executes on a data set."""
    if stored.obstacle(dataset, settings):
        return []
    return [
        stage
        for stage in STAGES
        if paper_of(stage) in settings.papers and runs_on(stage, dataset)
        if stage not in ON_REQUEST or settings.appendix in ON_REQUEST[stage]
    ]


def load_datasets(settings: Settings, data: Path | None, out: Path) -> list[Dataset]:
    """The data sets that have a notebook to run. It reads all else that those will read too."""
    datasets = []
    for name in settings.datasets:
        if not (stages := stages_for(name, settings)):
            continue
        spec = spec_of(name)
        source = resources.source_of(name, settings, data, out)
        datasets.append(dataset := resources.load_dataset(name, source))
        if "01_concepts" in stages:
            inputs.given_answers(dataset, settings, source)
            if spec.labo:
                spec.labo(dataset, source)
        if spec.truth and {"located/evaluation", LABEL_TRUTH}.intersection(stages):
            spec.truth(dataset, source)
        if spec.attributes and "06_uncertainty" in stages:
            for note in spec.attributes(dataset, source).notes:
                print(note, file=sys.stderr)
    if not datasets:
        raise InputError(
            stored.obstacle(settings.datasets[0], settings)
            or f"{settings.papers[0]} does not run on {', '.join(settings.datasets)}. "
            "Change papers or datasets."
        )
    return datasets


def check(settings: Settings, datasets: list[Dataset], out: Path) -> None:
    for dataset in datasets:
        if "03_calibration" in stages_for(dataset.name, settings):
            _check_size(dataset, settings)
    refuse_foreign_results(out / "figures", FIGURES)
    pick_device(settings.device)
    if cluster := resources.cluster(settings):
        require_ray(cluster)
    if any("02_grounding" in stages_for(dataset.name, settings) for dataset in datasets):
        # These find the models and load nothing, so a wrong name stops the run now.
        resources.encoder(settings)
        resources.detector(settings)
    for name in settings.datasets:
        if problem := stored.obstacle(name, settings):
            print(f"Left out: {problem}", file=sys.stderr)


def _check_size(dataset: Dataset, settings: Settings) -> None:
    calibration = round(settings.calibration_share * len(dataset.train))
    source = settings.images or dataset.name
    for name, level in sorted(settings.alpha, key=lambda item: item[1]):
        if name != "false_presence" and calibration < images_needed(level):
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
