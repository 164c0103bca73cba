"""The found concepts that a user has named or struck, and the cache of those that a run finds."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path

import torch
from torch import Tensor

from ulcbm_lib.app.archive import Archive, FoundConcept
from ulcbm_lib.app.models import maps_in
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.own.concept_file import STRIKE, decisions_in, read_entries, run_id_in
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.cells import Whitening
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.found import find_concepts
from ulcbm_lib.method.located.maps import Maps, concatenate
from ulcbm_lib.method.located.training import Kept
from ulcbm_lib.store.files import content_hash, digest, private, read_tensors, write_tensors
from ulcbm_lib.store.paths import PACKAGE, cache_root


@dataclass(frozen=True)
class FoundDecisions:
    """Each keeps the very map that the user saw. Both are by the concept's id in this run."""

    names: Mapping[str, str]  # or a word of `STRIKE`
    concepts: Mapping[str, FoundConcept]

    @classmethod
    def read(
        cls, files: Sequence[Path], class_names: Sequence[str], out: Path, archive: Archive
    ) -> "FoundDecisions":
        """The lines of all `files`. A concept of another run joins `archive`, under a free id."""
        names: dict[str, str] = {}
        for file in (file for file in files if file.exists() and file.stat().st_size):
            lines = decisions_in(chain(*read_entries(file, class_names).values()))
            theirs = _archive_of(file, out, archive) if lines else archive
            for key, name in lines.items():
                if key not in theirs.concepts:
                    raise _unknown(key, file, theirs)
                ours = key if theirs is archive else archive.id_of(theirs.concepts[key])
                if names.setdefault(ours, name) != name:
                    raise InputError(
                        f"{files[0]} calls a found concept {names[ours]!r}, and {file} has "
                        f"'{key} = {name}' for the same one. Remove one of those lines."
                    )
        return cls(dict(sorted(names.items())), {key: archive.concepts[key] for key in names})

    def require_encoder(self, revision: str) -> None:
        for key, concept in self.concepts.items():
            if concept.revision != revision:
                raise InputError(
                    f"The found concept {key!r} belongs to the encoder {concept.encoder}. "
                    "Go back to that, or remove the lines on found concepts."
                )

    @property
    def struck(self) -> list[str]:
        return [key for key, name in self.names.items() if name in STRIKE]

    @property
    def kept(self) -> list[str]:
        return [key for key, name in self.names.items() if name not in STRIKE]

    def joined(self, keys: Sequence[str]) -> Maps | None:
        maps = [self.concepts[key].map for key in keys]
        return concatenate(maps) if maps else None

    def to_keep(self, class_names: Sequence[str]) -> Kept | None:
        if not (maps := self.joined(self.kept)):
            return None
        labels = {name: label for label, name in enumerate(class_names)}
        return Kept(maps, [labels.get(self.concepts[key].class_name, -1) for key in self.kept])

    def concept_names(self, named: Sequence[str], ids: Collection[str]) -> list[str]:
        """The names of all the model's concepts. One that is taken gets a number."""
        concepts = list(named)
        for name in (self.names.get(key, key) for key in ids):
            numbered = chain([name], (f"{name} {number}" for number in count(2)))
            concepts.append(next(one for one in numbered if one not in concepts))
        return concepts


def _archive_of(file: Path, out: Path, archive: Archive) -> Archive:
    """That of the run which the file names, or lies in, or else this run's."""
    candidates = [archive]
    if file.parent.resolve() != out.resolve() and (beside := Archive.read(file.parent)).concepts:
        candidates.insert(0, beside)
    run_id = run_id_in(file)
    for candidate in candidates:
        if run_id in (None, candidate.run_id):
            return candidate
    raise InputError(
        f"{file} names or strikes found concepts of another run. Give the file in that run's own "
        "folder as --concepts. If they are this run's, remove the comment with the run's number."
    )


def _unknown(key: str, file: Path, archive: Archive) -> InputError:
    hint = f" (the nearest is {nearest(key, archive.concepts)!r})" if archive.concepts else ""
    return InputError(
        f"{file}: its run has no found concept {key!r}{hint}. Mend or remove that line."
    )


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
