"""What the papers' notebooks read beside the images: concept lists, and ProbCBM's labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.own.concept_file import phrases_in, read_pools
from ulcbm_lib.data.spec import Attributes, Lists, Source
from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.hub import pick_dtype
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import FORMAT, content_hash, digest

LEAST_CONCEPTS = 2  # a class, for ULCBM's loss on pairs of concepts


def given_answers(dataset: Dataset, settings: Settings, source: Source) -> tuple[str, Lists] | None:
    """Who proposed each class's phrases, and those; None if a language model is to be asked."""
    if settings.concepts.file:
        path = Path(settings.concepts.file).expanduser()
        return path.name, phrases_in(read_pools(path, dataset.class_names, LEAST_CONCEPTS))
    if settings.concepts.source == "none":
        raise InputError("ULCBM needs concepts. Give --concepts FILE, or another concepts.source.")
    if settings.concepts.source != "published":
        return None
    if answers := spec_of(dataset.name).answers:
        return answers(dataset, source)
    raise InputError(
        f"No concepts are published for {dataset.name}. Give --concepts FILE, or set "
        "concepts.source to local or openai."
    )


def fingerprint(paper: str, dataset: Dataset, settings: Settings, source: Source) -> str:
    """A hash of the images, and then one of the lists or labels that the paper's method reads."""
    spec = spec_of(dataset.name)
    given: object = None
    if paper == "ulcbm" and not spec.stored:
        given = given_answers(dataset, settings, source)
    elif paper == "probcbm" and spec.attributes:
        attributes = spec.attributes(dataset, source)
        tables = map(attributes.labels, (dataset.train, dataset.test))
        given = [attributes.names, *(content_hash(table.tobytes()) for table in tables)]
    elif paper == "meaning" and spec.truth:
        given = spec.truth(dataset, source).lists
    return f"{dataset.fingerprint()} {digest(given)}"


def trainer(
    dataset: Dataset,
    settings: Settings,
    source: Source,
    out: Path,
    device: torch.device,
    changes: Mapping[str, object],
    stored_format: int = FORMAT,
    attributes: Attributes | None = None,
) -> Any:
    """Without `attributes`, the labels are those that come with the data set."""
    from ulcbm_lib.run.trainer import Trainer

    spec = spec_of(dataset.name)
    usual = settings.recipe(dataset.name)
    recipe = type(usual).model_validate({**usual.model_dump(), **changes})
    if attributes is None:
        assert spec.attributes
        attributes = spec.attributes(dataset, source)
    dimensions = len(attributes.names) * recipe.concept_dim
    if source.images and recipe.class_dim >= dimensions:  # or no class would have an uncertainty
        recipe = recipe.model_copy(update={"class_dim": max(2, dimensions // 2)})
    return Trainer(
        dataset,
        attributes,
        recipe,
        spec,
        settings.seed,
        device,
        pick_dtype(settings.precision, device) == torch.bfloat16,
        out / dataset.name / "models",
        stored_format,
    )
