"""The notebooks hold the method, in short cells, and the library holds their exact copy."""

import re
from pathlib import Path
from pkgutil import resolve_name

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.export import modules

ROOT = Path(__file__).parents[1]
MAIN = sorted([*ROOT.glob("notebooks/0*.ipynb"), *ROOT.glob("notebooks/located/*.ipynb")])


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def test_the_exported_files_are_the_cells():
    method = ROOT / "ulcbm_lib" / "method"
    files = {
        ".".join(path.relative_to(method).with_suffix("").parts): path.read_text(encoding="utf-8")
        for path in method.rglob("[!_]*.py")
    }
    assert files == modules(), "Run python -m ulcbm_lib.run.export"


@pytest.mark.parametrize("path", MAIN, ids=lambda path: path.stem)
def test_cells_are_short_and_there_is_more_prose_than_code(path):
    code, prose = sources(path, "code"), sources(path, "markdown")
    assert max(len(cell.splitlines()) for cell in code) <= 30
    assert len(" ".join(prose).split()) > len(" ".join(code).split())
    assert not re.search(r"ulcbm_lib\.app|from ulcbm_lib import", "\n".join(code))


def test_the_names_on_the_api_page_exist_and_have_docstrings():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(ulcbm_lib[\w.]*)` \| (.+?) \|", page, re.MULTILINE)
    names = [f"{module}:{name}" for module, row in rows for name in re.findall(r"`(\w+)", row)]
    assert len(names) > 10
    for found in map(resolve_name, names):  # a dataclass with none gets its signature as one
        assert callable(found) and not found.__doc__.startswith(f"{found.__name__}(")


def write(path, *cells):
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), path)


def test_a_module_gets_the_imports_that_it_uses(tmp_path):
    write(
        tmp_path / "a.ipynb",
        "import math\nimport re\nfrom os import sep as slash",
        "%time 1",
        "#| export one\nTWO = math.sqrt(4)",
        "#| export two\ndef f(re):\n    return re + TWO, slash",
    )
    imports = re.findall("^.*import .*", modules(tmp_path)["two"], re.MULTILINE)
    assert imports == ["from os import sep as slash", "from ulcbm_lib.method.one import TWO"]


def test_a_copy_of_a_notebook_never_replaces_the_method_silently(tmp_path):
    for name in "a", "a-Copy1":
        write(tmp_path / f"{name}.ipynb", f"#| export one\nNAME = {name!r}")
    assert modules(tmp_path)["one"].endswith("NAME = 'a'\n")
    write(tmp_path / "mine.ipynb", "#| export one\nNAME = 'mine'")
    with pytest.raises(InputError, match="a.ipynb and mine.ipynb both export one"):
        modules(tmp_path)


def test_the_examples_on_the_api_page_work():
    page, names = (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["threshold"] == pytest.approx(0.2, abs=0.03)
    assert (names["predicted"].numpy() == names["classes"]).mean() > 0.9
    assert 0 < names["cutoff"] < 1 and names["score"] > 0.9
