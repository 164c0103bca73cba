"""Executing every notebook on every data set, and drawing the run's figures."""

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
from ulcbm_lib.places import NOTEBOOKS, SETTINGS, UNFINISHED
from ulcbm_lib.pretrained.hub import pick_device
from ulcbm_lib.run import figures, tables
from ulcbm_lib.run.manifest import write_manifest, write_settings
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.provenance import SavedCode
from ulcbm_lib.run.runner import Kernel
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages, paper_of

AT_ONCE = 3  # kernels; each may hold a few GB


def run_all(settings: Settings, datasets: list[Dataset], data: Path | None, out: Path) -> None:
    """The results go to the folder of an unfinished run inside `out`.

    Each paper on each data set is a chain of notebooks. Small models cannot keep several cores
    busy, so on a processor the chains run side by side.
    """
    work, code = out / UNFINISHED, SavedCode(NOTEBOOKS)
    write_settings(settings, work)
    shared = {"profile": str(out.resolve() / SETTINGS), "out": str(out.resolve()), "changes": {}}
    shared |= {"data": str(data.resolve())} if data else {}
    plans = {dataset.name: stages_for(dataset.name, settings) for dataset in datasets}
    chains = [(name, list(s)) for name, plan in plans.items() for _, s in groupby(plan, paper_of)]
    keys, cores = (
        {stage: code.key(stage) for _, s in chains for stage in s},
        torch.get_num_threads(),
    )
    alone = cores == 1 or settings.engine == "ray" or pick_device(settings.device).type != "cpu"
    workers = 1 if alone else min(AT_ONCE, len(chains))
    threads, seconds = max(1, cores // workers), {}

    def run_chain(name: str, stages: list[str], kernel: Kernel) -> None:
        with kernel:
            for number, stage in enumerate(stages, start=1):
                print(f"{name} [{number}/{len(stages)}] {stage}", file=sys.stderr, flush=True)
                start, file = time.monotonic(), f"{stage}.ipynb"
                kernel.execute(NOTEBOOKS / file, work / name / file, shared | {"dataset": name})
                seconds[name, stage] = round(time.monotonic() - start)

    with ThreadPoolExecutor(workers) as pool, ExitStack() as at_the_end:
        kernels = [Kernel(threads=threads) for _ in chains]
        for kernel in kernels:  # a failure or Ctrl-C stops the other chains too
            at_the_end.callback(kernel.kill)
        at_the_end.callback(pool.shutdown, wait=False, cancel_futures=True)
        started = [pool.submit(run_chain, *c, k) for c, k in zip(chains, kernels, strict=True)]
        for chain in as_completed(started):
            chain.result()

    now = SavedCode(NOTEBOOKS)
    if edited := [stage for stage, key in keys.items() if now.key(stage) != key]:
        raise InputError(f"The code of {edited[0]}.ipynb was edited during the run. Run again.")
    for name in figures.FIGURES:
        figures.save(name, tables.gather(work, name, settings, code), work / "figures")
    records: dict[str, Any] = {}
    for dataset in datasets:
        plan, saved = plans[dataset.name], Stages(work / dataset.name)
        models = [saved.record(stage)["values"].get("models", {}) for stage in plan]
        records[dataset.name] = {
            "fingerprint": dataset.fingerprint(),
            "models": {role: model for found in models for role, model in found.items()},
            "seconds": {stage: seconds[dataset.name, stage] for stage in plan},
        }
    write_manifest(settings, records, work, threads)
