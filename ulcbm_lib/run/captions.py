"""The words that name a result's data subset and its models. `run` is a notebook's `Run`."""

from pathlib import Path
from typing import Any

from ulcbm_lib.data.options import PhotoRecipe
from ulcbm_lib.run.stages import LABEL_TRUTH, paper_of


def captions(run: Any) -> dict[str, str]:
    data = run.dataset
    training = len(data.train)
    if paper_of(run.stage) == "ulcbm":
        training += len(data.extra)
    counts = f"{training:,} training and {len(data.test):,} test images{data.origin}"
    of_papers = {"ulcbm": ulcbm_words, "probcbm": _probcbm, "located": _located}
    words = of_papers.get(paper_of(run.stage), _meaning)
    if run.stage == "appendix/backbone":
        words = _backbone
    setting, models = run.stored.captions if run.stored else words(run)
    return {"subset": f"{len(data.class_names)} classes, {counts}, {setting}", "models": models}


def _titled(model: Any, papers: str) -> str:
    return f"{model.title} (stand-in for {papers})" if model.STANDS_IN else str(model.title)


def _detector(run: Any) -> str:
    return f"Detector: {_titled(run.detector.model, 'Grounding DINO')}."


def ulcbm_words(run: Any) -> tuple[str, str]:
    concepts = f"concepts from {run.results.record('01_concepts')['values']['source']}"
    seen = f" on {len(run.dataset.train):,} training images" if run.dataset.extra else ""
    return (
        f"detector at {run.detector.size} px{seen}, {concepts}",
        f"{_detector(run)} Encoder: {_titled(run.encoder.model, 'CLIP RN50')}.",
    )


def _backbone(run: Any) -> tuple[str, str]:
    setting, models = ulcbm_words(run)
    trained = "Features: a ResNet-18 trained on these classes. For calibration:"
    return f"{setting}, no pasting", models.replace("Encoder:", trained)


def _located(run: Any) -> tuple[str, str]:
    encoder = f"Encoder: {run.backbones.dino.title}."
    if run.stage == "located/model":
        return "of which at most ten classes are used, with found concepts alone", encoder
    if run.stage == "located/evaluation":
        encoder += f" For LaBo and for calibration: {run.encoder.model.title}."
    lists = (
        "model-written class lists"
        if run.spec.labels_are_classes
        else "class lists from the data set's own labels"
    )
    return f"detector at {run.detector.size} px, {lists}", f"{_detector(run)} {encoder}"


def _meaning(run: Any) -> tuple[str, str]:
    half = len(run.dataset.class_names) // 2
    models = f"{_detector(run)} Encoder: {run.encoder.model.title}."
    if run.stage != LABEL_TRUTH:
        models += f" {_probcbm(run)[1]}"
    if run.stage == "appendix/meaning":
        models += f" For located: {run.backbones.dino.title}."
    lists = "class lists from the data set's own labels"
    return f"of which the first {half} classes train; {lists}, no pasting", models


def _probcbm(run: Any) -> tuple[str, str]:
    recipe = run.settings.recipe(run.dataset.name)
    effort = (
        f"a fifth of the training images validate, {recipe.epochs} epochs, {recipe.samples} samples"
    )
    if recipe.studied_per_class:
        effort += f"; uncertainty and corrections on {recipe.studied_per_class} test images a class"
    if not isinstance(recipe, PhotoRecipe):
        return effort, f"Trunk for {run.dataset.name}: two convolutions."
    weights = Path(recipe.weights).name.partition("@")[0]
    trained = f", {recipe.trained.replace('last_', 'only its last ')} trained"
    if run.stage == "appendix/trunks":
        trained += ", unless the row says otherwise"
    return (
        f"{recipe.image_size} px, {effort}",
        f"Trunk for photographs: {weights}{trained}.",
    )
