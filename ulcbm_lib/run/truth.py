"""What is known about the concepts in a run's images: from a person's file, or from the data set.

`known` [images, largest pool] holds 1 for present, 0 for absent and -1 for unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ulcbm_lib.data import cub_colours, cub_parts, scenes
from ulcbm_lib.data.checks import Checks
from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.presence import too_few_checked
from ulcbm_lib.run import inputs
from ulcbm_lib.run.handouts import Handouts
from ulcbm_lib.run.places import cache_root
from ulcbm_lib.run.settings import Settings

Members = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Audited:
    """The candidates that the audit scores in the training images, and their truth."""

    concepts: Sequence[str]
    members: Members  # each class's pool
    known: Tensor
    decoys: Tensor  # [images, largest pool]: planted, and never drawn
    places: Tensor  # [images, largest pool, points, 2]: where a concept is marked, or NaN


def read_checks(dataset: Dataset, settings: Settings, out: Path) -> Checks | None:
    """The file of the setting `checked`. It stops if the control lacks what it needs."""
    controlled = settings.control == "false_presence"
    if not settings.checked:
        if controlled and dataset.name != "scenes":
            raise InputError(
                f"control=false_presence needs checked labels for {dataset.name}. Give a CSV file "
                "with the columns image, concept and present, as --checked FILE."
            )
        return None
    seen: dict[str, list[str]] = {}
    for run in inputs.earlier_runs(settings, out):  # the sheet's own run has the last word
        seen |= Handouts(run).seen(dataset)
    checks = Checks.read(Path(settings.checked).expanduser(), dataset, seen)
    problem = too_few_checked(len(checks.images), settings.alpha.false_presence)
    if controlled and problem:
        raise InputError(f"{checks.path}: {problem} {checks.summary}")
    return checks


def checked_labels(
    dataset: Dataset, settings: Settings, pools: Sequence[Sequence[str]], out: Path
) -> tuple[Tensor | None, Tensor | None]:
    """`known` for the training images, and which of them a file has checked.

    On `scenes` the control needs no file, since all is known. Otherwise both are None without one.
    """
    if checks := read_checks(dataset, settings, out):
        records = (Handouts(run).record for run in inputs.earlier_runs(settings, out))
        asked = {concept for record in records for concept in record.get("asked", ())}
        return torch.tensor(checks.known(pools, asked)), torch.tensor(checks.images)
    if settings.control == "paper":
        return None, None
    return in_scenes(dataset.train.pictures, [pools[c] for c in dataset.train.classes]), None


def in_scenes(pictures: Sequence[Picture], pools: Sequence[Sequence[str]]) -> Tensor:
    """`known` for `pools[i]` in `pictures[i]`."""
    code = {True: 1, False: 0, None: -1}
    rows = [
        torch.tensor([code[scenes.is_present(picture.name, concept)] for concept in pool])
        for picture, pool in zip(pictures, pools, strict=True)
    ]
    return pad_sequence(rows, batch_first=True, padding_value=-1)


def audited(
    dataset: Dataset, data: Path | None, concepts: Sequence[str], members: Members
) -> Audited:
    """On `scenes`, the run's own pools. On CUB, every class gets all the colour attributes."""
    if dataset.name == "cub":
        return _colours(dataset, data)
    pictures = dataset.train.pictures
    pools = [[concepts[index] for index in members[label]] for label in dataset.train.classes]
    known = in_scenes(pictures, pools)
    decoys, places = torch.zeros_like(known).bool(), torch.full((*known.shape, 1, 2), torch.nan)
    for image, (picture, pool) in enumerate(zip(pictures, pools, strict=True)):
        boxes = scenes.contents(picture.name)
        for slot, concept in enumerate(pool):
            decoys[image, slot] = scenes.truth(picture.name, concept) == "planted decoy"
            if concept in boxes:
                places[image, slot] = torch.tensor(boxes[concept]).view(2, 2).mean(dim=0)
    return Audited(concepts, members, known, decoys, places)


def _colours(dataset: Dataset, data: Path | None) -> Audited:
    attributes = inputs.load_attributes(dataset, data)
    phrases = cub_colours.phrases(attributes.names)
    known = torch.tensor(attributes.labels(dataset.train))[:, list(phrases.values())].long()
    marks = cub_parts.locate(data or cache_root() / "data", dataset.train)
    places = torch.full((*known.shape, 1, 2), torch.nan)
    if marks is not None:
        own = torch.tensor(cub_parts.of_concepts(list(phrases)))[..., None]
        places = torch.tensor(marks).float()[:, None].where(own, torch.nan)
    members = [list(range(len(phrases)))] * len(dataset.class_names)
    return Audited(list(phrases), members, known, torch.zeros_like(known).bool(), places)
