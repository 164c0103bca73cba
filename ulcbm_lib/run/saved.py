"""The notebooks as they are saved: their code, and the `changes` in their first cells.

Comments, prose and layout do not count as code.
"""

import ast
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.export import defined, modules
from ulcbm_lib.run.stages import STAGES, before
from ulcbm_lib.settings.schema import dotted
from ulcbm_lib.store.files import digest
from ulcbm_lib.store.fingerprint import without_prose
from ulcbm_lib.store.paths import PACKAGE

Name = tuple[str, str]  # a module below `ulcbm_lib.method`, and a name in it
PARAMETERS = {"profile", "dataset", "data", "out", "changes"}
# The exported cells are followed name by name, and the other folders make no result.
NOT_OF_THE_LIBRARY = ("method", "plots", "app", "commands")


class SavedNotebooks:
    """What is on disk at the moment when this is made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.modules = modules(folder)
        self.library = _library_hash()
        self._definitions = _definitions(tuple(self.modules.items()))
        self._contents = {
            stage: path.read_bytes()
            for stage in STAGES
            if (path := folder / f"{stage}.ipynb").exists()
        }
        self._codes: dict[str, str] = {}

    def sources(self, stage: str, tag: str | None = None) -> list[str]:
        """The text of a notebook's code cells, or of those with a tag."""
        if stage not in self._contents:
            raise InputError(
                f"{self.folder / stage}.ipynb is missing. Restore it, or install the package again."
            )
        return [
            "".join(cell["source"])
            for cell in json.loads(self._contents[stage])["cells"]
            if cell["cell_type"] == "code" and (not tag or tag in cell["metadata"].get("tags", ()))
        ]

    def changes(self, stage: str) -> dict[str, Any]:
        names: dict[str, Any] = {}
        try:
            exec("\n".join(self.sources(stage, "parameters")), names)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The first cell of {stage}.ipynb fails ({error}). Mend it, and save it."
            ) from None
        return checked_changes(names.get("changes", {}), stage)

    def code(self, stage: str) -> str:
        """A hash of a notebook's cells, and of all that they use from the other notebooks."""
        if stage not in self._codes:
            cells = code_of(self.sources(stage))
            lines = (line for cell in cells for line in cell.splitlines())
            imports = "\n".join(line for line in lines if line.startswith("from ulcbm_lib"))
            waiting = _imported(ast.parse(imports).body)
            used = {}
            while waiting:
                name = waiting.pop()
                if name not in used and name in self._definitions:
                    used[name], further = self._definitions[name]
                    waiting |= further
            self._codes[stage] = digest(cells, sorted(used.values()))
        return self._codes[stage]

    def label(self, stage: str, unsaved: Sequence[str] = ()) -> str:
        """The column `code` of a result table, which covers the earlier notebooks too."""
        return "x" + digest([self.code(name) for name in [*before(stage), stage]], unsaved)[:8]


def checked_changes(changes: object, stage: str) -> dict[str, Any]:
    if not isinstance(changes, Mapping):
        raise InputError(
            f'changes in {stage}.ipynb is {changes!r}. Write it as {{"alpha.div": 0.5}}, or {{}}.'
        )
    return dotted(changes)


def code_of(sources: Iterable[str]) -> list[str]:
    """The cells that are not empty, and that do more than set the parameters."""
    return [without_prose(source) for source in sources if not _only_parameters(source)]


def _only_parameters(source: str) -> bool:
    with suppress(SyntaxError):  # as in IPython's magics
        statements = ast.parse(source).body
        assignments = all(isinstance(statement, ast.Assign) for statement in statements)
        return assignments and all(set(defined(one)) <= PARAMETERS for one in statements)
    return False


def _library_hash() -> str:
    files = sorted(PACKAGE.rglob("*.py"))
    files = [path for path in files if path.relative_to(PACKAGE).parts[0] not in NOT_OF_THE_LIBRARY]
    return digest([path.read_text(encoding="utf-8") for path in files])


@lru_cache(maxsize=2)
def _definitions(texts: tuple[tuple[str, str], ...]) -> dict[Name, tuple[str, set[Name]]]:
    """Each exported name's code, and the other exported names that it reads."""
    found: dict[Name, tuple[str, set[Name]]] = {}
    for module, text in texts:
        statements = ast.parse(text).body
        visible = _imported(statements) | {(module, n) for s in statements for n in defined(s)}
        for statement in statements:
            read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            source = without_prose(ast.unparse(statement))
            for name in defined(statement):
                earlier, used = found.get((module, name), ("", set()))
                used = used | {other for other in visible if other[1] in read}
                found[module, name] = earlier + source, used
    return found


def _imported(statements: Iterable[ast.stmt]) -> set[Name]:
    return {
        (str(statement.module).removeprefix("ulcbm_lib.method."), alias.name)
        for statement in statements
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
