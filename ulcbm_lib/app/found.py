"""Found concepts from one run to the next: their ids, and those that a user has named or struck."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

import torch
from torch import Tensor

from ulcbm_lib.app.models import maps_in, read_model
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import class_title, concept_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import content_hash, digest, private, read_tensors, write_tensors
from ulcbm_lib.method.located.cells import Whitening
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.found import find_concepts
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.places import MODEL, PACKAGE, cache_root
from ulcbm_lib.pretrained.dino import Dino

STRIKE = ("strike", "struck")


@dataclass(frozen=True)
class FoundDecisions:
    """Each keeps the very map that the user saw. All three are by the concept's id."""

    names: Mapping[str, str]  # or a word of `STRIKE`
    classes: Mapping[str, str]
    maps: Mapping[str, Maps]

    @classmethod
    def read(cls, names: Mapping[str, str], runs: Sequence[Path], dino: Dino) -> "FoundDecisions":
        """From the model in the first of `runs` that has one."""
        classes, maps = dict[str, str](), dict[str, Maps]()
        paths = [path for run in runs if names and (path := run / "own" / MODEL).exists()]
        about, tensors = read_model(paths[0]) if paths else ({}, {})
        if "found" in about:
            if about["revision"] != dino.weights.revision:
                raise InputError(
                    f"The found concept {min(names)!r} belongs to the encoder {about['model']}. "
                    "Go back to that, or remove the lines on found concepts."
                )
            classes = about["found"] | about["struck"]
            every = maps_in(tensors, "concepts.found") + maps_in(tensors, "struck")
            maps = {key: every[[row]] for row, key in enumerate(classes)}
        for key in sorted(names.keys() - maps.keys()):
            hint = f" (the nearest is {nearest(key, maps)!r})" if maps else ""
            raise InputError(
                f"The last run in {runs[0]} has no found concept {key!r}{hint}. Mend that line "
                "of the concepts, or remove it."
            )
        return cls(dict(sorted(names.items())), classes, maps)

    @property
    def struck(self) -> list[str]:
        return [key for key, name in self.names.items() if name in STRIKE]

    @property
    def kept(self) -> list[str]:
        return [key for key, name in self.names.items() if name not in STRIKE]

    def joined(self, keys: Sequence[str]) -> Maps | None:
        return sum((self.maps[key] for key in keys[1:]), self.maps[keys[0]]) if keys else None

    def ids(self, found_in: Sequence[str], taken: Collection[str]) -> dict[str, str]:
        """Each found concept of the new model, with its class. The kept ones come first."""
        ids = {key: self.classes[key] for key in self.kept}
        for name in found_in:
            title = " ".join(re.findall(r"\w[\w+-]*", class_title(name)))
            keys = (concept_text(f"{title} feature {number}") for number in count(1))
            ids[next(k for k in keys if not (k in ids or k in self.names or k in taken))] = name
        return ids

    def concepts(self, named: Sequence[str], ids: Collection[str]) -> list[str]:
        """The names of all the model's concepts. One that is taken gets a number."""
        concepts = list(named)
        for name in (self.names.get(key, key) for key in ids):
            numbered = (name + f" {number}" * (number > 1) for number in count(1))
            concepts.append(next(one for one in numbered if one not in concepts))
        return concepts


def remembered(
    cells: Tensor, classes: Tensor, white: Whitening, kept: Maps, config: Config
) -> list[Maps]:
    """`find_concepts` behind the cache, so that a new phrase or answer does not repeat it."""
    code = [content_hash(path.read_bytes()) for path in sorted((PACKAGE / "method").rglob("*.py"))]
    given = cells, classes, kept.weight, torch.get_rng_state()
    key = digest(code, [content_hash(one.flatten().numpy().data) for one in given], asdict(config))
    path = private(cache_root() / "found") / f"{key}.safetensors"
    with suppress(InputError, OSError):
        stored = read_tensors(path)
        return [maps_in(stored, str(label)) for label in range(len(stored) // 2)]
    found = find_concepts(cells, classes, white, kept, config)
    write_tensors(path, torch.nn.ModuleList(found).state_dict())
    return found
