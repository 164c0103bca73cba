"""Which code made a result. Comments, prose and layout do not count as code."""

import ast
import json
from collections.abc import Iterable
from pathlib import Path

from ulcbm_lib.files import digest
from ulcbm_lib.fingerprint import without_prose
from ulcbm_lib.run.export import defined, modules
from ulcbm_lib.run.stages import before

Name = tuple[str, str]  # a module below `ulcbm_lib.method`, and a name in it


class SavedCode:
    """The notebooks as they are on disk now."""

    def __init__(self, notebooks: Path) -> None:
        self.notebooks, self.modules = notebooks, modules(notebooks)
        self._cells: dict[str, list[str]] = {}
        self._definitions: dict[Name, tuple[str, set[Name]]] = {}
        for module, text in self.modules.items():
            statements = ast.parse(text).body
            visible = _imported(statements) | {(module, n) for s in statements for n in defined(s)}
            for statement in statements:
                read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
                source = without_prose(ast.unparse(statement))
                for name in defined(statement):
                    earlier, used = self._definitions.get((module, name), ("", set()))
                    used = used | {other for other in visible if other[1] in read}
                    self._definitions[module, name] = earlier + source, used

    def cells(self, stage: str) -> list[str]:
        """A notebook's code, without its parameters."""
        if stage not in self._cells:
            cells = json.loads((self.notebooks / f"{stage}.ipynb").read_bytes())["cells"]
            self._cells[stage] = [
                without_prose("".join(cell["source"]))
                for cell in cells
                if cell["cell_type"] == "code"
                and "parameters" not in cell["metadata"].get("tags", ())
            ]
        return self._cells[stage]

    def key(self, stage: str, executed: Iterable[str] = ()) -> str:
        """A hash of a notebook's cells, and of all that they use from the other notebooks.

        If a kernel has `executed` any other cell, its results get a key that no notebook has.
        """
        cells = [cell for cell in self.cells(stage) if cell]
        lines = (line for cell in cells for line in cell.splitlines())
        imports = ast.parse("\n".join(line for line in lines if line.startswith("from ulcbm_lib")))
        waiting, used = _imported(imports.body), {}
        while waiting:
            if (name := waiting.pop()) not in used and name in self._definitions:
                used[name], further = self._definitions[name]
                waiting |= further
        unsaved = set(map(without_prose, executed)) - {*cells, ""}
        return digest(cells, sorted(used.values()), sorted(unsaved))

    def lineage(self, stage: str, executed: Iterable[str] = ()) -> str:
        """The same with the notebooks before it, as the column `code` of a result table."""
        return "x" + digest(list(map(self.key, before(stage))), self.key(stage, executed))[:8]


def _imported(statements: Iterable[ast.stmt]) -> set[Name]:
    return {
        (str(statement.module).removeprefix("ulcbm_lib.method."), alias.name)
        for statement in statements
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
