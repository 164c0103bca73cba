"""Executing notebooks with papermill, in this environment."""

import base64
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import write_bytes

# By default glibc returns large blocks to the system at once, and a model then spends much of
# each pass on page faults. Blocks above 256 MB are rare, and keeping those would waste gigabytes.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
ROOT_VARIABLE = "ULCBM_RESULTS"
LAUNCH = "-m ipykernel_launcher --log-level=CRITICAL --HistoryManager.hist_file=:memory: -f"


class NotebookError(InputError):
    """A notebook failed. The message names it and the cell."""


class Kernel(KernelManager):
    """This Python, whatever kernels are registered. Notebooks that share it share its imports.

    Their results go to `root`, and their parameters alone give their settings. Without a `root`
    they run as they do in JupyterLab.
    """

    def __init__(self, root: Path | None = None, threads: int | None = None) -> None:
        super().__init__(client_class="jupyter_client.asynchronous.AsyncKernelClient")
        env = {key: os.environ.get(key, value) for key, value in KEEP_MEMORY.items()}
        env[ROOT_VARIABLE] = str(root.resolve()) if root else ""
        if threads:
            env |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(threads))
        self._spec = KernelSpec(
            argv=[sys.executable, *LAUNCH.split(), "{connection_file}"], env=env
        )

    @property
    def kernel_spec(self) -> KernelSpec:
        return self._spec

    def __enter__(self) -> "Kernel":
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_kernel:
            self.shutdown_kernel(now=True)

    def kill(self) -> None:
        """From another thread. The notebook at work then fails."""
        if process := getattr(self.provisioner, "process", None):
            process.kill()

    def execute(self, source: Path, executed: Path, parameters: Mapping[str, Any]) -> None:
        """Run `source` and save it with its outputs. Progress goes to standard error."""
        import papermill  # which takes a second, and most notebooks run no other
        from nbclient.exceptions import DeadKernelError

        _check(source, parameters, papermill.inspect_notebook(_literal(source)))
        executed.parent.mkdir(parents=True, exist_ok=True)
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        if self.has_kernel:
            client = self.blocking_client()
            client.execute("get_ipython().reset()", silent=True, reply=True, timeout=60)
            client.stop_channels()
        else:
            self.start_kernel()
        given = _literal(source), _literal(executed), dict(parameters)
        try:
            papermill.execute_notebook(
                *given, kernel_name="python3", progress_bar=False, stderr_file=sys.stderr, km=self
            )
        except papermill.PapermillExecutionError as error:
            cause = " ".join(error.evalue.split())
            if error.ename not in ("InputError", "NotebookError"):
                cause = f"{error.ename}: {cause} (the traceback is in that notebook)"
            raise NotebookError(f"{executed}, cell [{error.exec_count}]: {cause}") from None
        except DeadKernelError:
            cells = [cell for cell in _read(executed)["cells"] if cell["cell_type"] == "code"]
            started = sum(bool(cell["metadata"]["papermill"]["start_time"]) for cell in cells)
            raise NotebookError(
                f"{executed}, cell [{started}]: the kernel died, perhaps for lack of memory. "
                "Run again to resume."
            ) from None
        _attach_figures(source, executed)


def _check(source: Path, parameters: Iterable[str], known: Iterable[str]) -> None:
    cells = _read(source)["cells"]
    if any("injected-parameters" in cell["metadata"].get("tags", ()) for cell in cells):
        raise InputError(
            f"{source} holds an injected-parameters cell from an earlier run. Delete that cell."
        )
    if unknown := set(parameters) - set(known):
        raise InputError(
            f"{source} has no parameter '{min(unknown)}'. Add it to the cell tagged parameters."
        )


def _attach_figures(source: Path, executed: Path) -> None:
    """From the run's folder, a link to the project's figures would lead to the run's own."""
    notebook = _read(executed)
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
        text = "".join(cell["source"])
        for whole, title, link in re.findall(r"(!\[([^]]*)\]\((\.\./[^)]+\.png)\))", text):
            figure = source.parent / link
            shown = f"*{title}: see the project's README.*"
            if figure.exists():  # which it does not in a wheel
                content = {"image/png": base64.b64encode(figure.read_bytes()).decode()}
                cell.setdefault("attachments", {})[figure.name] = content
                shown = f"![{title}](attachment:{figure.name})"
            cell["source"] = text = text.replace(whole, shown)
    write_bytes(executed, json.dumps(notebook, indent=1).encode())


def _read(notebook: Path) -> Any:
    return json.loads(notebook.read_bytes())


def _literal(path: Path) -> str:
    """papermill fills in what stands between braces."""
    return str(path).replace("{", "{{").replace("}", "}}")
