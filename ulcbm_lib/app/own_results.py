"""Testing a user's trained model, and storing it with its results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from ulcbm_lib.app.classifier import Classifier
from ulcbm_lib.app.evaluate import ClassScore, by_class
from ulcbm_lib.app.models import store_located
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.files import write_json, write_table
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.class_sets import class_threshold
from ulcbm_lib.method.located.control import tuned_probe
from ulcbm_lib.method.located.familiar import MOST_REFERENCES, Familiar, summary_of
from ulcbm_lib.method.located.training import Trained
from ulcbm_lib.method.located.verdicts import OUTCOMES
from ulcbm_lib.method.splits import stream
from ulcbm_lib.places import MODEL, PREDICTIONS, SPLIT, VERDICTS
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.run.settings import Settings


@dataclass(frozen=True)
class Results:
    dataset: Dataset
    trained: Trained
    classifier: Classifier
    source: str  # of the concepts
    tested: pd.DataFrame  # as in predictions.csv
    classes: list[ClassScore]
    accuracy: float
    probe_accuracy: float

    @property
    def rejected(self) -> list[tuple[str, str, str]]:
        """Each with its class, and the outcome."""
        return [
            (name, concept, outcome)
            for name, own in zip(self.dataset.class_names, self.trained.outcomes, strict=True)
            for concept, outcome in own.items()
            if outcome in OUTCOMES[2:-1]
        ]


def store_results(
    trained: Trained,
    dataset: Dataset,
    album: FeatureDataset,
    settings: Settings,
    source: str,
    out: Path,
) -> Results:
    model, backbones, names, folder = (
        trained.model,
        album.backbones,
        dataset.class_names,
        out / dataset.name,
    )
    seen = torch.cat([summary_of(batch) for batch in backbones.patches(album.pictures)])
    familiar = Familiar.of(seen[album.sample_keys.argsort()[:MOST_REFERENCES]])
    read = [
        (model.probabilities(model.read_batch(p)), summary_of(p))
        for p in backbones.patches(dataset.test.pictures)
    ]
    probabilities, unseen = map(torch.cat, zip(*read, strict=True))
    truth = torch.tensor(dataset.test.classes)
    about = {
        "class_names": list(names),
        "concepts": trained.concepts,
        "unverified": trained.unverified,
        "set_threshold": class_threshold(probabilities, truth, settings.set_coverage),
        "trained_on": sorted(picture.mark for picture in dataset.train.pictures),
        "hashes": sorted(dataset.hashes[picture.digest] for picture in dataset.train.pictures),
    }
    store_located(folder / MODEL, model, familiar, backbones.dino, about)
    write_json(folder / SPLIT, {"sides": dict(dataset.sides)})

    probe = tuned_probe(
        Examples(seen, dataset.train.classes), stream(settings.seed, 0, "validation")
    )
    said = {"located": probabilities.argmax(dim=1), "linear-probe": probe.predict(unseen)}
    tested: dict[str, Any] = {
        "image": [picture.name for picture in dataset.test.pictures],
        "unfamiliar": familiar.flags(unseen).numpy(),
        "class": [names[label] for label in truth],
        "predicted": [names[label] for label in said["located"]],
        "probability": probabilities.amax(dim=1).numpy(),
    }
    write_table(pd.DataFrame(tested), folder / PREDICTIONS)
    verdicts = [
        (name, concept, outcome)
        for name, own in zip(names, trained.outcomes, strict=True)
        for concept, outcome in own.items()
    ]
    write_table(pd.DataFrame(verdicts, columns=["class", "concept", "outcome"]), folder / VERDICTS)

    scores = {m: by_class(tested["class"], [names[k] for k in own]) for m, own in said.items()}
    accuracy = [float((own == truth).double().mean()) for own in said.values()]
    table = {
        "dataset": dataset.name,
        "method": list(said),
        "trial": 0,
        "accuracy": accuracy,
        "worst_class_accuracy": [min(one.accuracy for one in own) for own in scores.values()],
        "subset": f"{len(names)} classes, {len(seen):,} training and {len(truth):,} test images, "
        f"concepts from {source}",
        "models": f"Encoder: {backbones.dino.title}.",
    }
    write_table(pd.DataFrame(table), out / "figures" / "accuracy.csv")
    return Results(
        dataset,
        trained,
        Classifier(folder),
        source,
        pd.DataFrame(tested),
        scores["located"],
        accuracy[0],
        accuracy[1],
    )
