"""Executing every notebook on every data set, and drawing the run's figures."""

import json
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.errors import InputError
from ulcbm_lib.folder.manifest import write_manifest, write_settings
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import figures, tables
from ulcbm_lib.run.keys import keys_in
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.results import Results
from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.run.saved import SavedNotebooks
from ulcbm_lib.run.stages import paper_of
from ulcbm_lib.settings.schema import Settings, dotted
from ulcbm_lib.store.paths import NOTEBOOKS, SETTINGS, UNFINISHED

AT_ONCE = 3  # kernels; each may hold a few GB


def run_all(settings: Settings, datasets: list[Dataset], data: Path | None, out: Path) -> None:
    """The results go to the folder of an unfinished run inside `out`.

    Each paper on each data set is a chain of notebooks. Small models cannot keep several cores
    busy, so on a processor the chains run side by side.
    """
    work = out / UNFINISHED
    write_settings(settings, work)
    shared = {"profile": str(out.resolve() / SETTINGS), "out": str(out.resolve()), "changes": {}}
    if data:
        shared["data"] = str(data.resolve())
    plans = {dataset.name: stages_for(dataset.name, settings) for dataset in datasets}
    _mention_first_cells({stage for plan in plans.values() for stage in plan}, settings)
    chains = [(name, list(s)) for name, plan in plans.items() for _, s in groupby(plan, paper_of)]
    cores = torch.get_num_threads()
    alone = cores == 1 or settings.engine == "ray" or pick_device(settings.device).type != "cpu"
    workers = 1 if alone else min(AT_ONCE, len(chains))
    threads = max(1, cores // workers)
    seconds = {}

    def run_chain(name: str, stages: list[str], kernel: Kernel) -> None:
        with kernel:
            for number, stage in enumerate(stages, start=1):
                print(f"{name} [{number}/{len(stages)}] {stage}", file=sys.stderr, flush=True)
                start = time.monotonic()
                file = f"{stage}.ipynb"
                kernel.execute(NOTEBOOKS / file, work / name / file, shared | {"dataset": name})
                seconds[name, stage] = round(time.monotonic() - start)

    with ThreadPoolExecutor(workers) as pool, ExitStack() as at_the_end:
        kernels = [Kernel(work, threads) for _ in chains]
        for kernel in kernels:  # a failure or Ctrl-C stops the other chains too
            at_the_end.callback(kernel.kill)
        at_the_end.callback(pool.shutdown, wait=False, cancel_futures=True)
        started = [pool.submit(run_chain, *c, k) for c, k in zip(chains, kernels, strict=True)]
        for chain in as_completed(started):
            chain.result()

    keys = keys_in(work, SavedNotebooks(NOTEBOOKS), settings)
    for of_dataset in keys:
        for stage in plans.get(of_dataset.results.folder.name, ()):
            if not of_dataset.matches(stage, of_dataset.results.record(stage)):
                raise InputError(f"The code of {stage}.ipynb was edited during the run. Run again.")
    for name in FIGURES:
        figures.save(name, tables.gather(name, keys), work / "figures")
    records: dict[str, Any] = {}
    for dataset in datasets:
        plan = plans[dataset.name]
        saved = Results(work / dataset.name)
        models = [saved.record(stage)["values"].get("models", {}) for stage in plan]
        records[dataset.name] = {
            "fingerprint": dataset.fingerprint(),
            "models": {role: model for found in models for role, model in found.items()},
            "seconds": {stage: seconds[dataset.name, stage] for stage in plan},
        }
    write_manifest(settings, records, work, threads)


def _mention_first_cells(stages: set[str], settings: Settings) -> None:
    """The command fills in the first cells itself, so that settings.yaml says all that ran.

    Those of `located` come with changes, which only size their own examples.
    """
    notebooks = SavedNotebooks(NOTEBOOKS)
    used = dotted(settings.model_dump())
    for stage in sorted(stage for stage in stages if paper_of(stage) != "located"):
        for key, value in notebooks.changes(stage).items():
            if used.get(key) != value:
                print(
                    f"The first cell of {stage}.ipynb changes {key}, and this run does not. "
                    f"To change it here too, add --set {shlex.quote(f'{key}={json.dumps(value)}')}",
                    file=sys.stderr,
                )
