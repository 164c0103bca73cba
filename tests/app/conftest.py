import json
import os
import subprocess
import sys
import time

import nbformat
import pytest


@pytest.fixture
def jupyterlab(tmp_path):
    """Starts JupyterLab on loopback. The function runs one cell in a page, and gives its output."""
    folder = tmp_path / "lab"
    folder.mkdir()
    homes = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url= "
    options += "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate "
    options += "--LabApp.extension_manager=readonly"
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()],
        cwd=folder,
        env=os.environ | dict.fromkeys(homes, str(folder / "state")),
        stderr=subprocess.DEVNULL,
    )

    def run_cell(page, source):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(source)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "a.ipynb")
        while not [*folder.glob("state/jpserver-*-open.html")]:
            assert server.poll() is None
            time.sleep(0.2)
        about = json.loads(next(folder.glob("state/jpserver-*.json")).read_text())
        page.goto(f"{about['url']}lab/tree/a.ipynb?token={about['token']}")
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-Notebook .cm-content").click()
        page.keyboard.press("Control+Enter")
        return page.locator(
            ".jp-OutputArea-output.jupyter-widgets, .jp-OutputArea-output:has(.jupyter-widgets)"
        ).first

    yield run_cell
    server.terminate()
    server.wait()
