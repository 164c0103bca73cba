"""The notebooks' order, and the settings that each of them reads."""

from collections.abc import Iterable
from typing import Any

from ulcbm_lib.data import DATASETS, spec_of
from ulcbm_lib.settings.schema import Settings, dotted

OF_LOCATED = (
    "subset seed precision detector located calibration_share training.steps training.min_steps "
    "training.batch_size training.learning_rate training.gamma_1"
)
LABEL_TRUTH = "appendix/label_truth"
# Each paper's notebooks in order, each with the settings that it is the first to read.
PAPERS = {
    "ulcbm": {
        "01_concepts": "subset concepts filters encoder precision baselines.labo_candidates",
        "02_grounding": "detector",
        "03_calibration": "seed trials calibration_share discriminability alpha baselines "
        "training.trials training.steps training.min_steps training.batch_size "
        "training.learning_rate",
        "04_augmentation": "augmentation",
        "05_training": "training set_coverage",
        "appendix/explanations": "",
        "appendix/prob_ulcbm": "probcbm.trials",
        "appendix/backbone": "",
    },
    "probcbm": {
        "06_uncertainty": "subset seed precision probcbm set_coverage baselines.compare",
        "07_intervention": "",
        "appendix/trunks": "",
        "appendix/ablations": "",
    },
    "located": {  # none needs the results of another
        "located/model": "subset seed precision located",
        "located/labels": "subset seed precision detector located",
        "located/evaluation": f"{OF_LOCATED} encoder alpha augmentation",
        "located/checks": f"{OF_LOCATED} filters set_coverage",
    },
    "meaning": {
        LABEL_TRUTH: "subset seed precision encoder detector calibration_share discriminability "
        "alpha training",
        "appendix/corrections": "probcbm",
        "appendix/meaning": "probcbm located",
    },
}
STAGES = {stage: keys.split() for stages in PAPERS.values() for stage, keys in stages.items()}
WITHOUT_PIXELS = ("03_calibration", "05_training", "appendix/explanations")


def paper_of(stage: str) -> str:
    return next(paper for paper, stages in PAPERS.items() if stage in stages)


def before(stage: str) -> list[str]:
    """The notebooks whose results it reads: the numbered ones before it, or one of the appendix."""
    stages = list(PAPERS[paper_of(stage)])
    earlier = stages[: stages.index(stage)]
    return [name for name in earlier if "/" not in name or name == LABEL_TRUTH]


def after(stage: str) -> list[str]:
    return [later for later in STAGES if stage in before(later)]


def runs_on(stage: str, dataset: str) -> bool:
    spec = spec_of(dataset)
    if stage == "located/checks" and spec.labels_are_classes:  # so none can be planted
        return False
    if stage == "appendix/backbone" and not spec.trains_backbone:
        return False
    return stage in WITHOUT_PIXELS if spec.stored else paper_of(stage) in spec.papers


def read_by(setting: str, stages: Iterable[str]) -> bool:
    return f"{setting}.".startswith(tuple(f"{key}." for stage in stages for key in STAGES[stage]))


def needed_by(stage: str, dataset: str) -> list[str]:
    return [earlier for earlier in before(stage) if runs_on(earlier, dataset)]


def settings_of(stage: str, settings: Settings, dataset: str) -> dict[str, Any]:
    """The settings on which a stage's results on one data set depend."""
    stages = [*before(stage), stage]
    others = DATASETS.keys() - {dataset}
    return {
        key: value
        for key, value in dotted(settings.model_dump()).items()
        if read_by(key, stages) and others.isdisjoint(key.split("."))
    }
