"""Every found concept that a run's folder has shown, each under an id that is its own for good."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

import torch

from ulcbm_lib.app.models import maps_in, read_model
from ulcbm_lib.data.names import class_title, concept_text
from ulcbm_lib.method.located.maps import Maps, concatenate
from ulcbm_lib.store.files import reading, write_tensors
from ulcbm_lib.store.layers import json_tensor
from ulcbm_lib.store.paths import ARCHIVE, MODEL


class FoundConcept(NamedTuple):
    class_name: str
    encoder: str  # whose features the map reads
    revision: str
    map: Maps


@dataclass
class Archive:
    """It only grows. So a name that is given late, or in an open explorer, still finds its map."""

    run_id: str = field(default_factory=lambda: secrets.token_hex(4))
    concepts: dict[str, FoundConcept] = field(default_factory=dict)

    @classmethod
    def read(cls, run: Path) -> "Archive":
        """Format 4 had no archive, and kept the maps in its model."""
        archive = cls()
        if (run / ARCHIVE).exists():
            about, tensors = read_model(run / ARCHIVE)
            with reading(run / ARCHIVE):
                archive.run_id = about["run_id"]
                for key, (name, encoder, revision) in about["concepts"].items():
                    found = FoundConcept(name, encoder, revision, maps_in(tensors, key))
                    archive.concepts[key] = found
        elif (run / "own" / MODEL).exists():
            about, tensors = read_model(run / "own" / MODEL)
            if "found" in about:
                maps = concatenate(
                    [maps_in(tensors, part) for part in ("concepts.found", "struck")]
                )
                for row, (key, name) in enumerate((about["found"] | about["struck"]).items()):
                    found = FoundConcept(name, about["model"], about["revision"], maps[[row]])
                    archive.concepts[key] = found
        return archive

    def id_of(self, concept: FoundConcept, taken: Collection[str] = ()) -> str:
        """That of the same map, or else a new one. It is never one of `taken`."""
        for key, known in self.concepts.items():
            if key not in taken and _same(known, concept):
                return key
        title = " ".join(re.findall(r"\w[\w+-]*", class_title(concept.class_name)))
        keys = (concept_text(f"{title} feature {number}") for number in count(1))
        key = next(key for key in keys if key not in self.concepts and key not in taken)
        self.concepts[key] = concept
        return key

    def write(self, run: Path) -> None:
        about = {key: concept[:3] for key, concept in self.concepts.items()}
        tensors = {"about": json_tensor({"run_id": self.run_id, "concepts": about})}
        for key, concept in self.concepts.items():
            tensors |= concept.map.state_dict(prefix=f"{key}.")
        write_tensors(run / ARCHIVE, tensors)


def _same(one: FoundConcept, other: FoundConcept) -> bool:
    return (
        one.class_name == other.class_name
        and torch.equal(one.map.weight, other.map.weight)
        and torch.equal(one.map.bias, other.map.bias)
    )
