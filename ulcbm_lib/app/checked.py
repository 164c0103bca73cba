"""The answers on a sheet that a run on a user's images has handed out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ulcbm_lib.data.checks import Checks
from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import digest, read_kept
from ulcbm_lib.method.presence import too_few_checked
from ulcbm_lib.places import HANDOUTS
from ulcbm_lib.run.inputs import source_of
from ulcbm_lib.run.settings import Settings


def shuffled(picture: Picture, concepts: Iterable[str]) -> list[str]:
    return sorted(concepts, key=lambda concept: digest(picture.digest, concept))


def seen_by(handouts: Mapping[str, Any], dataset: Dataset) -> dict[str, list[str]]:
    """Each name that a run's sheets have held, and the marks of the pictures that it stood for.

    Format 1 stored no mark. But it ordered an image's rows by a hash of its pixels and the
    concept, so the order tells whether the picture is still the same.
    """
    asked, seen = defaultdict(list), dict(handouts.get("seen", {}))
    for name, concept in handouts.get("rows", []):
        asked[name].append(concept)
    pictures = {picture.name: picture for picture in dataset.train.pictures}
    for name, concepts in asked.items():
        same = name in pictures and concepts == shuffled(pictures[name], concepts)
        seen[name] = [pictures[name].mark if same else "unknown"]
    return seen


def read_checks(dataset: Dataset, settings: Settings, out: Path) -> Checks | None:
    """The file of the setting `checked`. It stops if the control lacks what it needs."""
    controlled = settings.control == "false_presence"
    if not settings.checked:
        if controlled:
            raise InputError(
                f"control=false_presence needs checked labels for {dataset.name}. Give a CSV file "
                "with the columns image, concept and present, as --checked FILE."
            )
        return None
    seen: dict[str, list[str]] = {}
    for handouts in _handouts(dataset, settings, out):  # the sheet's own run has the last word
        seen |= seen_by(handouts, dataset)
    checks = Checks.read(Path(settings.checked).expanduser(), dataset, seen)
    problem = too_few_checked(len(checks.images), settings.alpha.false_presence)
    if controlled and problem:
        raise InputError(f"{checks.path}: {problem} {checks.summary}")
    return checks


def require_known_concepts(
    checks: Checks, settings: Settings, pools: Sequence[Sequence[str]], out: Path
) -> None:
    """Stop at a concept that no class has, and that no sheet has asked about."""
    records = _handouts(checks.dataset, settings, out)
    checks.known(pools, {concept for record in records for concept in record.get("asked", ())})


def _handouts(dataset: Dataset, settings: Settings, out: Path) -> list[dict[str, Any]]:
    return [read_kept(run / HANDOUTS) for run in source_of(dataset.name, settings, None, out).runs]
