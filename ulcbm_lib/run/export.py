"""Writing the notebooks' marked cells to `ulcbm_lib/method`.

A cell whose first line is `#| export losses` goes to `method/losses.py`, after the imports that it
needs from its notebook.
"""

import ast
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from symtable import SymbolTable, symtable

from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import write_bytes
from ulcbm_lib.store.paths import NOTEBOOKS, PACKAGE

LINE_LENGTH = 100
MARK = re.compile(r"#\| *export +([\w.]+) *\n")


def modules(notebooks: Path = NOTEBOOKS) -> dict[str, str]:
    """The text of each module, by its name below `ulcbm_lib.method`."""
    imports: dict[str, set[str]] = defaultdict(set)
    homes = defaultdict(set)
    bodies = defaultdict(list)
    folders = notebooks, notebooks / "located", notebooks / "appendix"
    for path in sorted(path for folder in folders for path in folder.glob("[!.]*.ipynb")):
        if re.search(r"-Copy\d+$", path.stem):  # JupyterLab's name for a duplicate
            continue
        providers, exported = _read(path, path.read_bytes())
        for module, source, used in exported:
            homes[module].add(path.relative_to(notebooks).as_posix())
            imports[module] |= {providers[name] for name in used & providers.keys()}
            bodies[module].append(source.strip())
    if twice := [module for module in homes if len(homes[module]) > 1]:
        raise InputError(
            f"{' and '.join(sorted(homes[twice[0]]))} both export {twice[0]}. Move the copy out "
            f"of {notebooks}, or take the line '#| export' off its cells."
        )
    texts = {}
    for module, cells in bodies.items():
        lines = [line for line in imports[module] if f"method.{module} " not in line]
        head = f'"""Exported from notebooks/{min(homes[module])}. Edit the cells there."""'
        top = "\n\n".join([head, *_import_blocks(lines)])
        gap = "\n\n\n" if cells[0].startswith(("def", "class", "@")) else "\n\n"
        texts[module] = top + gap + "\n\n\n".join(cells) + "\n"
    return texts


def _import_blocks(lines: Iterable[str]) -> list[str]:
    """Single imports, grouped as ruff would: the standard library's, other packages', and ours."""
    names = defaultdict(list)
    for line in lines:
        if line.startswith("from "):
            start, name = line.rsplit(" import ", 1)
            names[f"{start} import "].append(name)
        else:
            names[line].append("")
    blocks: tuple[list[str], ...] = [], [], []
    for start in sorted(names, key=lambda start: (start.startswith("from "), start.lower())):
        package = start.split()[1].partition(".")[0]
        place = 0 if package in sys.stdlib_module_names else 2 if package == "ulcbm_lib" else 1
        ordered = sorted(names[start], key=_constants_then_classes)
        statement = start + ", ".join(ordered)
        if len(statement) > LINE_LENGTH:
            statement = start + "(\n" + "".join(f"    {name},\n" for name in ordered) + ")"
        blocks[place].append(statement)
    return ["\n".join(block) for block in blocks if block]


def _constants_then_classes(name: str) -> tuple[bool, bool, str]:
    return not name.isupper(), not name[:1].isupper(), name.lower()


def export(texts: dict[str, str] | None = None) -> None:
    for module, text in (texts or modules()).items():
        path = PACKAGE / "method" / f"{module.replace('.', '/')}.py"
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            write_bytes(path, text.encode())


@lru_cache(maxsize=32)
def _read(path: Path, content: bytes) -> tuple[dict[str, str], list[tuple[str, str, set[str]]]]:
    """The import that provides each name, and each marked cell with the names that it uses."""
    providers = {}
    exported = []
    for number, cell in enumerate(json.loads(content)["cells"], start=1):
        source = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
        mark = MARK.match(source)
        try:
            statements = ast.parse(source).body
        except SyntaxError as error:
            if mark:
                raise InputError(f"{path}, cell {number}: {error}. Mend it.") from None
            continue  # it may hold IPython's magics
        for node in statements:
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    providers[alias.asname or alias.name] = f"{start}import {ast.unparse(alias)}"
            elif mark:
                for name in defined(node):
                    providers[name] = f"from ulcbm_lib.method.{mark[1]} import {name}"
        if mark:
            used = _globals(symtable(source, path.name, "exec"))
            exported.append((mark[1], source[mark.end() :], used))
    return providers, exported


def _globals(scope: SymbolTable) -> set[str]:
    here = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return here.union(*map(_globals, scope.get_children()))


def defined(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = (one for one in ast.walk(node) if isinstance(one, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


if __name__ == "__main__":
    export()
