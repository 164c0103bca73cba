"""Executing every notebook on every data set."""

import sys
import time
from pathlib import Path
from typing import Any

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.places import NOTEBOOKS, SETTINGS, UNFINISHED
from ulcbm_lib.run.checked import checked_labels
from ulcbm_lib.run.manifest import write_manifest, write_settings
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.runner import execute
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages


def run_all(settings: Settings, datasets: list[Dataset], data: Path | None, out: Path) -> None:
    """The results go to the folder of an unfinished run inside `out`."""
    work, records = out / UNFINISHED, {}
    write_settings(settings, work)
    shared = {"profile": str(out.resolve() / SETTINGS), "out": str(out.resolve())}
    for dataset in datasets:
        folder, stages = work / dataset.name, stages_for(dataset.name, settings)
        parameters: dict[str, Any] = {"dataset": dataset.name, "changes": {}}
        parameters["data"] = data and str(data.resolve())
        record: dict[str, Any] = {"fingerprint": dataset.fingerprint(), "models": {}, "seconds": {}}
        for number, stage in enumerate(stages, start=1):
            print(f"{dataset.name} [{number}/{len(stages)}] {stage}", file=sys.stderr, flush=True)
            start = time.monotonic()
            execute(NOTEBOOKS / f"{stage}.ipynb", folder / f"{stage}.ipynb", shared | parameters)
            record["seconds"][stage] = round(time.monotonic() - start)
            values = Stages(folder).record(stage)["values"]
            record["models"] |= values.get("models", {})
            if stage == "01_concepts":  # a wrong concept stops the run before the detector's pass
                checked_labels(dataset, settings, values["pools"], out)
        records[dataset.name] = record
    write_manifest(settings, records, work)
