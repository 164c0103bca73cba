import base64
import json
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.runner import Kernel


def run(folder, code, parameters=None, tag="other"):
    cells = [
        new_code_cell("size = 1", metadata={"tags": ["parameters"]}),
        new_code_cell(code, metadata={"tags": [tag]}),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "in.ipynb")
    with Kernel() as kernel:
        kernel.execute(folder / "in.ipynb", folder / "out.ipynb", parameters or {"size": 2})
    return nbformat.read(folder / "out.ipynb", 4).cells[-1].outputs[0].text


def test_another_environments_kernel_is_not_used(tmp_path, monkeypatch):
    spec = tmp_path / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "Other", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assert run(tmp_path, "import sys; print(size, sys.executable)") == f"2 {sys.executable}\n"


@pytest.mark.parametrize(
    ("code", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "the kernel died")],
)
def test_a_failure_names_its_notebook_and_cell(tmp_path, code, cause):
    with pytest.raises(InputError, match=rf"out.ipynb, cell \[3\]: {cause}"):
        run(tmp_path, code)


def test_an_unknown_parameter_is_refused(tmp_path):
    with pytest.raises(InputError, match="no parameter 'sise'"):
        run(tmp_path, "print(size)", {"sise": 2})


def test_old_injected_parameters_are_refused(tmp_path):
    with pytest.raises(InputError, match="Delete that cell"):
        run(tmp_path, "size = 9", tag="injected-parameters")


def test_the_next_notebook_in_a_kernel_finds_no_variable_and_counts_from_one(tmp_path):
    run(tmp_path, "print('left' in dir()); left = 1")
    with Kernel() as kernel:
        for _ in range(2):
            kernel.execute(tmp_path / "in.ipynb", tmp_path / "out.ipynb", {"size": 2})
    last = nbformat.read(tmp_path / "out.ipynb", 4).cells[-1]
    assert (last.outputs[0].text, last.execution_count) == ("False\n", 3)


def test_an_executed_notebook_shows_the_projects_figure_and_not_the_runs(tmp_path):
    run(tmp_path, "print(size)")
    notebook = nbformat.read(tmp_path / "in.ipynb", 4)
    notebook.cells.append(new_markdown_cell("![Real](../figures/a.png) ![Gone](../figures/b.png)"))
    for name in "notebooks", "figures":
        (tmp_path / name).mkdir()
    (tmp_path / "figures" / "a.png").write_bytes(b"real")
    nbformat.write(notebook, source := tmp_path / "notebooks" / "in.ipynb")
    with Kernel() as kernel:
        kernel.execute(source, tmp_path / "runs" / "out.ipynb", {})
    cell = nbformat.read(tmp_path / "runs" / "out.ipynb", 4).cells[-1]
    assert "../figures" not in cell.source and "(attachment:a.png)" in cell.source
    assert base64.b64decode(cell.attachments["a.png"]["image/png"]) == b"real"
