"""All that people have said of the training images: labels, a checked sheet, and corrections."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from ulcbm_lib.app.checked import read_checks, require_known_concepts
from ulcbm_lib.app.handouts import Pools
from ulcbm_lib.data.checks import Checks
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.labels import Answers, Known, Labels, read_labels
from ulcbm_lib.errors import InputError
from ulcbm_lib.places import LABELS
from ulcbm_lib.run.settings import Settings


@dataclass
class Said:
    """Where two sources disagree, corrections outrank the sheet, and the sheet the labels."""

    labels: Answers = field(default_factory=dict)
    checks: Checks | None = None
    corrections: Answers = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, dataset: Dataset, settings: Settings, out: Path) -> "Said":
        said, root = (
            cls(checks=read_checks(dataset, settings, out)),
            Path(settings.images or "").expanduser(),
        )
        if settings.labels:
            labels = read_labels(Path(settings.labels).expanduser(), dataset.class_names)
            said.labels = said._teaching(labels, dataset, root, required=True)
        if said.checks:
            said.notes.append(said.checks.summary)
        if (saved := out / LABELS).exists():
            said.corrections = said._teaching(
                read_labels(saved, dataset.class_names), dataset, root
            )
        return said

    def concepts(self, pools: Pools) -> list[str]:
        names = sorted({concept for _, concept in self.labels}.union(*pools.values()))
        if not (any(pools.values()) or any(self.labels.values())):
            raise InputError(
                "The labels say yes of no training image. Add some, or give --concepts."
            )
        return names

    def known(self, images: int, concepts: list[str]) -> Tensor:
        """[training images, concepts]: 1 present, 0 absent, and -1 where nobody has looked."""
        checked = self.checks.answers.items() if self.checks else ()
        return _table(
            self.labels | {k: v[0] for k, v in checked} | self.corrections, images, concepts
        )

    def bound(
        self, dataset: Dataset, settings: Settings, pools: Pools, concepts: list[str], out: Path
    ) -> tuple[Tensor, float] | None:
        """The sheet's answers on each image's own candidates, which are random, and the level."""
        if not self.checks:
            return None
        if not any(pools.values()):
            raise InputError(
                "--checked needs each class's concepts. Give --concepts, or use --labels."
            )
        require_known_concepts(self.checks, settings, list(pools.values()), out)
        lists = [pools[dataset.class_names[label]] for label in dataset.train.classes]
        own = {(i, c): said[0] for (i, c), said in self.checks.answers.items() if c in lists[i]}
        table = _table(own, len(lists), concepts)
        return (table, settings.alpha.false_presence) if settings.control != "paper" else None

    def _teaching(
        self, labels: Labels, dataset: Dataset, root: Path, required: bool = False
    ) -> Answers:
        images = [
            Known(picture.name, picture.mark, dataset.class_names[label])
            for split in (dataset.train, dataset.test)
            for picture, label in zip(split.pictures, split.classes, strict=True)
        ]
        skipped = [Known(name, "", "") for name in dataset.skipped]
        answers, strays = labels.about(images + skipped, root)
        if required:
            labels.require(answers, images, root)
        train = {key: present for key, present in answers.items() if key[0] < len(dataset.train)}
        teaching, others = {i for i, _ in train}, {i for i, _ in answers.keys() - train.keys()}
        self.notes.append(
            f"Read {len(train):,} labels on {len(teaching):,} training images "
            f"from {labels.path.name}."
            + f" Those on {len(others):,} test or skipped images do not train." * bool(others)
            + labels.remarks(strays)
        )
        return train


def _table(answers: Answers, images: int, concepts: list[str]) -> Tensor:
    table, column = (
        torch.full((images, len(concepts)), -1, dtype=torch.int8),
        {c: n for n, c in enumerate(concepts)},
    )
    cells = table.numpy()
    for (image, concept), present in answers.items():
        if concept in column:
            cells[image, column[concept]] = present
    return table
