"""The second step of a run on a user's images: train `located` and test it, in memory."""

from contextlib import nullcontext
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.app import messages
from ulcbm_lib.app.archive import FoundConcept
from ulcbm_lib.app.classifier import Predictor
from ulcbm_lib.app.found import remembered
from ulcbm_lib.app.likeness import crops, likenesses
from ulcbm_lib.app.models import model_from, packed_located
from ulcbm_lib.app.outcomes import outcome_table
from ulcbm_lib.app.reading import Inputs
from ulcbm_lib.app.results import Results
from ulcbm_lib.app.scores import Score, score
from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.class_sets import class_threshold
from ulcbm_lib.method.control import tuned_probe
from ulcbm_lib.method.located.classes import named_share
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.detection import nouns_of
from ulcbm_lib.method.located.found import covers_for
from ulcbm_lib.method.located.novelty import (
    MOST_REFERENCES,
    NoveltyDetector,
    summaries_of,
    summary_of,
)
from ulcbm_lib.method.located.training import Trained, train_located
from ulcbm_lib.method.splits import stream
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.pretrained.cluster import connected


@dataclass(frozen=True)
class _OnTest:
    classes: Tensor  # their probabilities
    concepts: Tensor
    summaries: Tensor


def fit_model(inputs: Inputs) -> Results:
    dataset = inputs.dataset
    photos = FeatureDataset(inputs.backbones, dataset.train.pictures, inputs.settings.seed)
    trained = _train(inputs, photos)
    summaries = trained.summaries
    if inputs.decisions.struck:  # new photos are not painted over, so their references are not
        summaries = summaries_of(inputs.backbones.patches(photos.pictures))
    references = photos.sample_keys.argsort()[:MOST_REFERENCES]
    novelty = NoveltyDetector.of(summaries[references], _groups(dataset, dataset.train)[references])

    batches = inputs.backbones.patches(dataset.test.pictures)
    each = [(*trained.model(batch), summary_of(batch)) for batch in batches]
    on_test = _OnTest(*map(torch.cat, zip(*each, strict=True)))
    tensors = _packed(inputs, trained, novelty, on_test)

    examples = Examples(summaries, dataset.train.classes)
    probe = tuned_probe(examples, stream(inputs.settings.seed, 0, "validation"))
    predictor = Predictor(model_from(tensors))
    ids = list(predictor.model.about["found"])
    return Results(
        trained,
        tensors,
        predictor,
        photos,
        {ids[row]: image for row, image in crops(trained, photos, dataset.train.classes).items()},
        tested=_tested(inputs, trained, novelty, on_test),
        training=_by_uncertainty(dataset, trained),
        outcomes=outcome_table(trained, dataset, inputs.annotations.answers),
        score=_score(dataset, on_test.classes.argmax(dim=1)),
        probe_score=_score(dataset, probe.predict(on_test.summaries)),
    )


def _train(inputs: Inputs, originals: FeatureDataset) -> Trained:
    """One instance of Ray serves all the passes."""
    cluster = inputs.backbones.cluster
    decisions = inputs.decisions
    with connected(cluster.address) if cluster else nullcontext():
        photos = originals
        if struck := decisions.joined(decisions.struck):
            photos = originals.painted(covers_for(originals, struck, Config()))
        messages.estimate(inputs.dataset, photos, bool(nouns_of(inputs.task)))
        inputs.backbones.patches.prepare([*photos.as_encoded(), *inputs.dataset.test.pictures])
        bound = inputs.annotations.bound(originals)
        kept = decisions.to_keep(inputs.dataset.class_names)
        return train_located(
            photos, inputs.task, Config(), photos.seed, bound=bound, kept=kept, find=remembered
        )


def _groups(dataset: Dataset, split: Split) -> Tensor:
    """A number for each picture's subject. A picture with none is a subject by itself."""
    numbers: dict[str, int] = {}
    keys = (dataset.groups.get(picture.digest, picture.digest) for picture in split.pictures)
    return torch.tensor([numbers.setdefault(key, len(numbers)) for key in keys])


def _packed(
    inputs: Inputs, trained: Trained, novelty: NoveltyDetector, on_test: _OnTest
) -> dict[str, Tensor]:
    """The model's file. Its new found concepts get their ids, and so join the archive."""
    dataset = inputs.dataset
    decisions = inputs.decisions
    dino = inputs.backbones.dino
    ids = list(decisions.kept)
    for label in trained.found_in[len(ids) :]:
        its_map = trained.model.concepts.found[[len(ids)]]
        name = dataset.class_names[label]
        concept = FoundConcept(name, dino.weights.pinned, dino.weights.revision, its_map)
        ids.append(inputs.archive.id_of(concept, {*ids, *decisions.names, *trained.named}))
    truth = torch.tensor(dataset.test.classes)
    alike = dict(zip(ids, likenesses(trained, dataset.class_names), strict=True))
    return packed_located(
        trained.model,
        decisions.joined(decisions.struck) or trained.model.concepts.found[:0],
        trained.under,
        novelty,
        dino,
        class_names=list(dataset.class_names),
        concepts=decisions.concept_names(trained.named, ids),
        found={key: inputs.archive.concepts[key].class_name for key in ids},
        likeness={key: one.words for key, one in alike.items() if one},
        phrases={key: one.phrase for key, one in alike.items() if one and one.phrase},
        struck={key: decisions.concepts[key].class_name for key in decisions.struck},
        set_threshold=class_threshold(on_test.classes, truth, inputs.settings.set_coverage),
        **dataset.marks(),
    )


def _tested(
    inputs: Inputs, trained: Trained, novelty: NoveltyDetector, on_test: _OnTest
) -> pd.DataFrame:
    dataset = inputs.dataset
    named = torch.arange(on_test.concepts.shape[1]) < len(trained.named) + len(
        inputs.decisions.kept
    )
    contributions = trained.model.classes.contributions(on_test.concepts)
    columns = {
        "image": [picture.name for picture in dataset.test.pictures],
        "unfamiliar": novelty.flags(on_test.summaries).numpy(),
        "class": [dataset.class_names[label] for label in dataset.test.classes],
        "predicted": [dataset.class_names[label] for label in on_test.classes.argmax(dim=1)],
        "probability": on_test.classes.amax(dim=1).numpy(),
        "named_share": named_share(contributions, named).numpy(),
    }
    return pd.DataFrame(columns)


def _by_uncertainty(dataset: Dataset, trained: Trained) -> pd.DataFrame:
    """An answer teaches most where the model is least sure of the concepts that it relies on."""
    names = [picture.name for picture in dataset.train.pictures]
    table = pd.DataFrame({"image": names, "uncertainty": trained.uncertainty.tolist()})
    return table.sort_values("uncertainty", ascending=False, kind="stable")


def _score(dataset: Dataset, predicted: Tensor) -> Score:
    names = dataset.class_names
    truths = [names[label] for label in dataset.test.classes]
    subjects = len(_groups(dataset, dataset.test).unique())
    return score(truths, [names[label] for label in predicted], subjects)
