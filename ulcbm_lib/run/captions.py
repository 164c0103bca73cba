"""The words that name a result's data subset and its models."""

from pathlib import Path

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.run.settings import PhotoRecipe, Settings


def ulcbm(dataset: Dataset, settings: Settings, source: str, stage: str) -> tuple[str, str]:
    encoder, detector = settings.encoder, settings.detector
    size = settings.of(dataset.name).detector_size
    level = f"false presence held to {settings.alpha.false_presence}"
    if stage == "appendix/audit":
        concepts = "Koh's colour attributes" if dataset.name == "cub" else f"concepts from {source}"
    elif (stage, dataset.name) == ("appendix/prob_ulcbm", "scenes"):
        concepts = f"concepts from {source}, verified scores, {level}"
    else:
        concepts = f"concepts from {source}{', verified scores' * settings.verifies}"
        concepts += f", {level}" * (settings.control == "false_presence")
    return (
        f"{_counts(dataset)}, detector at {size} px, {concepts}",
        f"Detector: {Path(detector.model).name}"
        f"{'' if detector.backend == 'grounding_dino' else ' (stand-in for Grounding DINO)'}. "
        f"Encoder: {Path(encoder.model).name.partition('@')[0]}"
        f"{'' if encoder.backend == 'open_clip' else ' (stand-in for CLIP RN50)'}.",
    )


def probcbm(dataset: Dataset, settings: Settings) -> tuple[str, str]:
    recipe = settings.recipe(dataset.name)
    effort = f"{recipe.epochs} epochs, {recipe.samples} samples"
    if isinstance(recipe, PhotoRecipe):
        trained = recipe.trained.replace("last_", "only its last ")
        weights = Path(recipe.weights).name.partition("@")[0]
        return (
            f"{_counts(dataset)}, {recipe.image_size} px, {effort}",
            f"Trunk for photographs: {weights}, {trained} trained.",
        )
    source = {"mnist": "MNIST's", "scikit-learn": "scikit-learn's (stand-in for MNIST's)"}
    handwriting = source[settings.probcbm.digits.handwriting]
    return (
        f"{_counts(dataset)} made from {handwriting} digits, {effort}",
        "Trunk for digits: two convolutions.",
    )


def _counts(dataset: Dataset) -> str:
    return (
        f"{len(dataset.class_names)} classes, {len(dataset.train):,} training and "
        f"{len(dataset.test):,} test images"
    )
