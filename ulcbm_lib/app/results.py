"""Testing a user's trained model, and storing it with its results."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.app.classifier import Classifier
from ulcbm_lib.app.evaluate import ClassScore, by_class
from ulcbm_lib.app.found import FoundDecisions
from ulcbm_lib.app.models import store_located
from ulcbm_lib.app.outcomes import note
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.files import write_json, write_table
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.class_sets import class_threshold
from ulcbm_lib.method.control import tuned_probe
from ulcbm_lib.method.located.classes import named_share
from ulcbm_lib.method.located.training import Trained
from ulcbm_lib.method.novelty import MOST_REFERENCES, NoveltyDetector, summary_of
from ulcbm_lib.method.splits import stream
from ulcbm_lib.places import MODEL, PREDICTIONS, SPLIT, TRAINING, VERDICTS
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.run.settings import Settings


@dataclass(frozen=True)
class Results:
    dataset: Dataset
    trained: Trained
    classifier: Classifier
    source: str  # of the concepts
    tested: pd.DataFrame  # as in predictions.csv
    outcomes: pd.DataFrame  # as in concepts.csv
    classes: list[ClassScore]
    accuracy: float
    probe_accuracy: float

    @property
    def rejected(self) -> pd.DataFrame:
        return self.outcomes[self.outcomes["shown_as"] == ""]

    @property
    def struck(self) -> list[str]:
        return list(self.classifier.model.about["struck"])

    @property
    def found_and_named(self) -> int:
        return sum(name != key for name, key in self.classifier.found.items())

    @property
    def named_share(self) -> float:
        return float(self.tested["named_share"].mean())


def store_results(
    trained: Trained,
    decisions: FoundDecisions,
    dataset: Dataset,
    photos: FeatureDataset,
    settings: Settings,
    source: str,
    out: Path,
) -> Results:
    model, backbones, names = trained.model, photos.backbones, dataset.class_names
    folder, truth = out / dataset.name, torch.tensor(dataset.test.classes)
    seen = _rank_training(trained, dataset, photos, folder)
    novelty = NoveltyDetector.of(seen[photos.sample_keys.argsort()[:MOST_REFERENCES]])
    read = [
        (*model(batch), summary_of(batch)) for batch in backbones.patches(dataset.test.pictures)
    ]
    probabilities, of_concepts, unseen = map(torch.cat, zip(*read, strict=True))
    ids = decisions.ids([names[label] for label in trained.found_in], trained.named)
    store_located(
        folder / MODEL,
        model,
        decisions.joined(decisions.struck) or model.concepts.found[:0],
        novelty,
        backbones.dino,
        class_names=list(names),
        concepts=decisions.concepts(trained.named, ids),
        found=ids,
        struck={key: decisions.classes[key] for key in decisions.struck},
        set_threshold=class_threshold(probabilities, truth, settings.set_coverage),
        trained_on=sorted(picture.mark for picture in dataset.train.pictures),
        hashes=sorted(dataset.hashes[picture.digest] for picture in dataset.train.pictures),
    )
    write_json(folder / SPLIT, {"sides": dict(dataset.splits)})

    probe = tuned_probe(
        Examples(seen, dataset.train.classes), stream(settings.seed, 0, "validation")
    )
    predicted = {"located": probabilities.argmax(dim=1), "linear-probe": probe.predict(unseen)}
    named = torch.arange(of_concepts.shape[1]) < len(trained.named) + len(decisions.kept)
    tested = pd.DataFrame(
        {
            "image": [picture.name for picture in dataset.test.pictures],
            "unfamiliar": novelty.flags(unseen).numpy(),
            "class": [names[label] for label in truth],
            "predicted": [names[label] for label in predicted["located"]],
            "probability": probabilities.amax(dim=1).numpy(),
            "named_share": named_share(model.classes.contributions(of_concepts), named).numpy(),
        }
    )
    write_table(tested, folder / PREDICTIONS)
    write_table(outcomes := _outcomes(trained, dataset), folder / VERDICTS)

    scores = [
        by_class(list(tested["class"]), [names[k] for k in row]) for row in predicted.values()
    ]
    accuracy = [float((row == truth).double().mean()) for row in predicted.values()]
    table = {
        "dataset": dataset.name,
        "method": list(predicted),
        "trial": 0,
        "accuracy": accuracy,
        "worst_class_accuracy": [min(one.accuracy for one in classes) for classes in scores],
        "subset": f"{len(names)} classes, {len(seen):,} training and {len(truth):,} test images, "
        f"concepts from {source}",
        "models": f"Encoder: {backbones.dino.title}.",
    }
    write_table(pd.DataFrame(table), out / "figures" / "accuracy.csv")
    stored = dataset, trained, Classifier(folder), source, tested, outcomes
    return Results(*stored, scores[0], accuracy[0], accuracy[1])


def _rank_training(
    trained: Trained, dataset: Dataset, photos: FeatureDataset, folder: Path
) -> Tensor:
    """Write the photos on which an answer would teach most first, and return their summaries.

    Those are the photos in which the model is least sure of the concepts that it relies on.
    """
    model, summaries, unsure = trained.model, [], []
    for batch in photos.backbones.patches(photos.pictures):
        summaries.append(summary_of(batch))
        unsure += model.class_uncertainty(model.concepts(batch).uncertainty).tolist()
    table = pd.DataFrame({"image": [p.name for p in dataset.train.pictures], "uncertainty": unsure})
    write_table(table.sort_values("uncertainty", ascending=False, kind="stable"), folder / TRAINING)
    return torch.cat(summaries)


def _outcomes(trained: Trained, dataset: Dataset) -> pd.DataFrame:
    rows = [
        (name, phrase, outcome.kind, outcome.concept, note(phrase, outcome))
        for name, of_class in zip(dataset.class_names, trained.outcomes, strict=True)
        for phrase, outcome in of_class.items()
    ]
    return pd.DataFrame(rows, columns=["class", "concept", "outcome", "shown_as", "note"])
