"""Executing one notebook with papermill, in this environment."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unittest.mock import patch

import papermill
from nbclient.exceptions import DeadKernelError

from ulcbm_lib.errors import InputError
from ulcbm_lib.files import digest
from ulcbm_lib.places import PACKAGE

# By default glibc returns large blocks to the system at once, and a model then spends much of
# each pass on page faults.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


class NotebookError(InputError):
    """A notebook failed. The message names it and the cell."""


def _literal(path: Path) -> str:
    """papermill fills in what stands between braces."""
    return str(path).replace("{", "{{").replace("}", "}}")


def execute(
    source: Path, executed: Path, parameters: Mapping[str, Any], unfinished: bool = True
) -> None:
    """Run `source` and save it with its outputs as `executed`. Progress goes to standard error.

    Its results go to the folder of an `unfinished` run, or else take their place at once.
    """
    if not source.exists():
        raise InputError(f"{source} is missing. Restore it, or install the package again.")
    cells = json.loads(source.read_bytes())["cells"]
    if any("injected-parameters" in cell["metadata"].get("tags", ()) for cell in cells):
        raise InputError(
            f"{source} holds an injected-parameters cell from an earlier run. Delete that cell."
        )
    if unknown := set(parameters) - set(papermill.inspect_notebook(_literal(source))):
        raise InputError(
            f"{source} has no parameter '{min(unknown)}'. Add it to the cell tagged parameters."
        )

    library = [path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py"))]
    code = digest([cell["source"] for cell in cells if cell["cell_type"] == "code"], library)
    kernel = {
        "argv": [
            sys.executable,
            "-m",
            "ipykernel_launcher",
            "--log-level=CRITICAL",
            "-f",
            "{connection_file}",
        ],
        "display_name": "Python 3",
        "language": "python",
        "env": {key: os.environ.get(key, value) for key, value in KEEP_MEMORY.items()}
        | {"ULCBM_CODE": code, "ULCBM_UNFINISHED": "1" * unfinished},
    }
    executed.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # A kernel of our own comes first on Jupyter's path, whatever `python3` is registered.
    with tempfile.TemporaryDirectory() as jupyter, patch.dict(os.environ, JUPYTER_PATH=jupyter):
        spec = Path(jupyter, "kernels", "python3", "kernel.json")
        spec.parent.mkdir(parents=True)
        spec.write_text(json.dumps(kernel), encoding="utf-8")
        try:
            papermill.execute_notebook(
                _literal(source),
                _literal(executed),
                dict(parameters),
                kernel_name="python3",
                progress_bar=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            cause = " ".join(error.evalue.split())
            if error.ename != "InputError":
                cause = f"{error.ename}: {cause} (the traceback is in that notebook)"
            raise NotebookError(f"{executed}, cell [{error.exec_count}]: {cause}") from None
        except DeadKernelError:
            started = [
                cell
                for cell in json.loads(executed.read_bytes())["cells"]
                if cell["cell_type"] == "code" and cell["metadata"]["papermill"]["start_time"]
            ]
            raise NotebookError(
                f"{executed}, cell [{len(started)}]: the kernel died, perhaps for lack of memory. "
                "Run again to resume."
            ) from None
