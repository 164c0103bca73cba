"""Format 4's `located`, which today's cells run with one change."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from torch import Tensor

from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.model import NamedConcepts


class ProductConcepts(NamedConcepts):
    """It multiplies the part's probability by the colour's."""

    def both(self, seen: Tensor, read: Tensor) -> Tensor:
        return seen * read


def named_concepts_of(about: Mapping[str, Any]) -> type[NamedConcepts]:
    return NamedConcepts if "likeness" in about else ProductConcepts


def config_of(about: Mapping[str, Any]) -> Config:
    """Format 4 stored more constants, which only its training read."""
    known = {field.name for field in fields(Config)}
    return Config(**{key: value for key, value in about["config"].items() if key in known})
