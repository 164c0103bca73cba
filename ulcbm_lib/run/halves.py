"""A data set with people's labels, of whose classes only the first half train."""

from dataclasses import replace

import torch
from torch import Tensor

from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.data.spec import Attributes, DatasetSpec, Source
from ulcbm_lib.errors import InputError
from ulcbm_lib.run.truth import listed_in

FEWEST_CLASSES = 4


class Halves:
    """Its concepts are those that some class of the first half lists."""

    def __init__(self, dataset: Dataset, spec: DatasetSpec, source: Source) -> None:
        assert spec.truth
        if len(dataset.class_names) < FEWEST_CLASSES:
            raise InputError(
                f"meaning needs {FEWEST_CLASSES} classes, and {dataset.name} has fewer."
            )
        self._dataset = dataset
        self._truth = spec.truth(dataset, source)
        self.count = len(dataset.class_names) // 2
        self.lists = self._truth.lists[: self.count]
        self.concepts = sorted(set().union(*self.lists))
        self.listed = listed_in(self._truth.lists, self.concepts)  # of all classes
        self.train = dataset.train.subset(self.count, None)
        self.test = dataset.test
        self.classes = torch.tensor(self.train.classes)
        self.test_classes = torch.tensor(self.test.classes)
        self.old = self.test_classes < self.count  # for each test image

    def known(self, split: Split) -> Tensor:
        """[images, concepts]: 1 present, 0 absent, and -1 where nobody answered."""
        columns = [list(self._truth.concepts).index(name) for name in self.concepts]
        return torch.tensor(self._truth.of(split).known[:, columns])

    def for_probcbm(self) -> tuple[Dataset, Attributes]:
        """Every image has its class's list for labels. A part's colours form a group."""
        names = self._dataset.class_names[: self.count]
        parts = [name.partition(" ")[2] for name in self.concepts]
        table = self.listed.numpy()
        attributes = Attributes(self.concepts, parts, lambda split: table[list(split.classes)])
        return replace(self._dataset, class_names=names, train=self.train), attributes
