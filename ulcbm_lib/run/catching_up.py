"""Bringing the results of some notebooks up to date."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.keys import Keys
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.runner import Kernel


def catch_up(stages: Iterable[str], keys: Keys, parameters: Mapping[str, Any]) -> bool:
    """Keep a result whose key matches, or copy the finished run's, or else run the notebook.

    Returns whether any result was replaced.
    """
    results = keys.results
    dataset = results.folder.name
    finished = Results(Path(parameters["out"], dataset))

    def has_current(stage: str, held: Results) -> bool:
        return keys.matches(stage, held.record(stage)) and held.is_whole(stage)

    replaced = False
    with Kernel(results.folder.parent) as kernel:
        for stage in stages:
            if has_current(stage, results):
                continue
            replaced = True
            file = f"{stage}.ipynb"
            if results.record(stage).get("unsaved"):
                print(f"{file} last ran with edits that were not saved. The saved notebook counts.")
            if has_current(stage, finished):
                results.copy_from(finished, stage)
                continue
            print(f"Running {file} on {dataset}, since no stored result matches it.")
            given = {**parameters, "dataset": dataset}
            kernel.execute(keys.notebooks.folder / file, results.folder / file, given)
            if not has_current(stage, results):
                raise InputError(
                    f"{file} left no result, or was edited meanwhile. "
                    "See that it calls run.save, and run all cells again."
                )
    return replaced
