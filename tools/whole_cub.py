"""python -m tools.whole_cub DATA: `located` and its floor, trained and tested on all of CUB.

The measures are those of `notebooks/located/evaluation.ipynb`. The papers' methods are left out,
since they need the detector on every training image.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.concept_truth import Predictions, by_name, judged, located_says
from ulcbm_lib.method.control import tuned_probe
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.model import probabilities
from ulcbm_lib.method.located.novelty import summary_of
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.training import Trained, train_located
from ulcbm_lib.method.splits import stream
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.pretrained.passes import Picture
from ulcbm_lib.run.truth import Benchmark, listed_in
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import write_table

TABLE = Path(__file__).parents[1] / "figures" / "located" / "whole_cub.csv"


class WholeCub:
    def __init__(self, data: Path) -> None:
        self.settings = load_settings("cpu", {})
        self.source = resources.source_of("cub", self.settings, data)
        self.dataset = resources.load_dataset("cub", self.source)
        self.study = Benchmark.of(self.dataset, spec_of("cub"), self.source)
        self.backbones = resources.backbones(self.settings, self.source.subset.detector_size)

    def train(self, names: Sequence[str], listed: Tensor, keep_all: bool) -> Trained:
        photos = FeatureDataset(self.backbones, self.dataset.train.pictures, self.settings.seed)
        unanswered = torch.full((len(self.study.classes), len(names)), -1)
        task = Task(self.study.classes, names, listed, unanswered)
        return train_located(photos, task, Config(), keep_all=keep_all)

    def with_peoples_lists(self) -> Predictions:
        trained = self.train(self.study.concepts, self.study.listed, keep_all=True)
        test = self.backbones.patches(self.dataset.test.pictures)
        return located_says(trained, by_name(trained, self.study.concepts), test, covered=())

    def with_gpt_3s_lists(self) -> Predictions:
        """People gave no answers about these phrases, so only the class is judged."""
        published = spec_of("cub").answers
        assert published
        _, proposed = published(self.dataset, self.source)
        lists = [list(map(concept_text, phrases)) for phrases in proposed.values()]
        longest = self.settings.filters.max_characters
        names = sorted(name for name in set().union(*lists) if 0 < len(name) <= longest)
        model = self.train(names, listed_in(lists, names), keep_all=False).model
        seen = probabilities(model.concepts, self.backbones.patches(self.dataset.test.pictures))
        return Predictions(model.classes(seen).argmax(dim=1))

    def by_class_alone(self) -> Predictions:
        examples = Examples(self.summaries(self.dataset.train.pictures), self.study.classes)
        probe = tuned_probe(examples, stream(self.settings.seed, 0, "validation"))
        predicted = probe.predict(self.summaries(self.dataset.test.pictures))
        return Predictions(predicted, self.study.listed[predicted].float())

    def summaries(self, pictures: Sequence[Picture]) -> Tensor:
        return torch.cat([summary_of(patches) for patches in self.backbones.patches(pictures)])

    def rows(self) -> Iterator[dict[str, object]]:
        methods = {
            "located": self.with_peoples_lists,
            "located-gpt-3": self.with_gpt_3s_lists,
            "class-only": self.by_class_alone,
        }
        for method, predict in methods.items():
            said = predict()
            for classes, among in self.study.halves.items():
                measures = judged(said, self.study.seen, self.study.test_classes, among)
                yield {"method": method, "classes": classes, **measures}


if __name__ == "__main__":
    write_table(pd.DataFrame(WholeCub(Path(sys.argv[1])).rows()), TABLE)
