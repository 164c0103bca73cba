"""A user's trained model, and what testing it showed."""

from dataclasses import dataclass

import pandas as pd
from PIL import Image
from torch import Tensor

from ulcbm_lib.app.classifier import Predictor
from ulcbm_lib.app.scores import Score
from ulcbm_lib.method.located.training import Trained
from ulcbm_lib.pretrained.backbones import FeatureDataset

LARGEST_DISTANCE = 2  # between two images. A limit there flags none as unfamiliar


@dataclass(frozen=True)
class Results:
    trained: Trained
    tensors: dict[str, Tensor]  # as in model.safetensors
    predictor: Predictor
    photos: FeatureDataset  # that it learnt from
    crops: dict[str, Image.Image]  # of the found concepts, by their ids
    tested: pd.DataFrame  # as in predictions.csv
    training: pd.DataFrame  # as in training.csv
    outcomes: pd.DataFrame  # as in concepts.csv
    score: Score
    probe_score: Score

    @property
    def rejected(self) -> pd.DataFrame:
        return self.outcomes[self.outcomes["shown_as"] == ""]

    @property
    def struck(self) -> list[str]:
        return list(self.predictor.model.about["struck"])

    @property
    def found_and_named(self) -> int:
        return sum(name != key for name, key in self.predictor.found.items())

    @property
    def named_share(self) -> float:
        return float(self.tested["named_share"].mean())

    @property
    def flags_unfamiliar(self) -> bool:
        return bool(self.predictor.model.about["limit"] < LARGEST_DISTANCE)

    def changes_from(self, earlier: list[str] | None) -> dict[str, list[str]]:
        """The concepts that it has gained and lost, if there was an `earlier` model."""
        now = set(self.predictor.concepts)
        before = now if earlier is None else set(earlier)
        changes = {"gained": sorted(now - before), "lost": sorted(before - now)}
        return {change: concepts for change, concepts in changes.items() if concepts}
