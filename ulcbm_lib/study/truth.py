"""What a data set knows of the concepts in its own images.

`known` [images, largest pool] holds 1 for present, 0 for absent and -1 for unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.data.spec import Attributes, DatasetSpec, Generator, Source
from ulcbm_lib.errors import InputError

Members = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Audited:
    """The candidates that the audit scores in the training images, and their truth."""

    concepts: Sequence[str]
    members: Members  # each class's pool
    known: Tensor
    decoys: Tensor  # [images, largest pool]: planted, and never drawn


def drawn(
    generator: Generator, pictures: Sequence[Picture], pools: Sequence[Sequence[str]]
) -> Tensor:
    """`known` for `pools[i]` in the generated `pictures[i]`."""
    code = {True: 1, False: 0, None: -1}
    rows = [
        torch.tensor([code[generator.is_present(picture.name, concept)] for concept in pool])
        for picture, pool in zip(pictures, pools, strict=True)
    ]
    return pad_sequence(rows, batch_first=True, padding_value=-1)


def audited(
    dataset: Dataset, spec: DatasetSpec, source: Source, concepts: Sequence[str], members: Members
) -> Audited:
    """Generated pictures keep the run's pools. Elsewhere each class gets all the attributes."""
    if spec.attributes:
        return _attributes(dataset, spec.attributes(dataset, source))
    assert spec.generator
    pictures, classes = dataset.train.pictures, dataset.train.classes
    pools = [[concepts[index] for index in members[label]] for label in classes]
    known = drawn(spec.generator, pictures, pools)
    decoys = torch.zeros_like(known).bool()
    for image, pool in enumerate(pools):
        planted = spec.generator.decoys(dataset.class_names[classes[image]])
        decoys[image, : len(pool)] = torch.tensor([concept in planted for concept in pool])
    return Audited(concepts, members, known, decoys)


def require_phrases(attributes: Attributes) -> None:
    if len(attributes.phrases) < 2:
        raise InputError(
            "The audit needs two colour attributes, such as has_wing_color::black. Add them to "
            "the data set's table, or leave the audit out with --set appendix=none."
        )


def _attributes(dataset: Dataset, attributes: Attributes) -> Audited:
    require_phrases(attributes)
    phrases = list(attributes.phrases)
    known = torch.tensor(attributes.labels(dataset.train))[:, list(attributes.phrases.values())]
    members = [list(range(len(phrases)))] * len(dataset.class_names)
    return Audited(phrases, members, known.long(), torch.zeros_like(known))
