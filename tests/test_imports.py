"""Imports run one way, and notebooks use only the names that later releases keep."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "method": set(),
    "plots": set(),
    "data": set(),
    "pretrained": {"method"},
    "run": {"method", "plots", "data", "pretrained"},
}
FILES = {"io", "os", "pathlib", "shutil", "tempfile", "safetensors", "pickle", "json", "csv"}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules(folder=""):
    for path in (ROOT / "ulcbm_lib" / folder).rglob("*.py"):
        yield ".".join(path.relative_to(ROOT).with_suffix("").parts), ast.parse(path.read_bytes())


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    names = {name for _, tree in modules(folder) for name in imported(ast.walk(tree))}
    used = {name.split(".")[1] for name in names if name.startswith("ulcbm_lib.")}
    assert used <= MAY_IMPORT[folder] | {folder, "errors", "limits"}


def test_the_method_touches_no_file():
    for module, tree in modules("method"):
        assert not FILES & {name.split(".")[0] for name in imported(ast.walk(tree))}, module
        calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        assert not calls & {"open", "torch.load", "torch.save"}, module


def test_no_module_imports_itself_through_others():
    trees = dict(modules())
    graph = {
        module: {name if name in trees else name.rpartition(".")[0] for name in imported(tree.body)}
        for module, tree in trees.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(trees)


def test_the_manual_lists_what_the_notebooks_import():
    used = set()
    for path in [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/appendix/*.ipynb")]:
        cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        used |= set(imported(ast.walk(ast.parse("\n".join(cells)))))
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = {
        f"{module}.{name}"
        for module, names in re.findall(r"^\| `(ulcbm_lib[\w.]*)` \| (.+) \|$", page, re.MULTILINE)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert {name for name in used if name.startswith("ulcbm_lib")} <= listed
    for name in listed:
        module, _, member = name.rpartition(".")
        assert getattr(__import__(module, fromlist=[member]), member) is not None
