"""Executing every notebook on every data set, and the manifest of what ran."""

import os
import platform
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
import yaml

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.files import FORMAT, write_bytes, write_json
from ulcbm_lib.places import MANIFEST, NOTEBOOKS, SETTINGS, UNFINISHED
from ulcbm_lib.pretrained.hub import pick_device, pick_dtype
from ulcbm_lib.run.checked import checked_labels
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.runner import execute
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages

PACKAGES = (
    *("ulcbm", "torch", "torchvision", "transformers", "open_clip_torch", "groundingdino-py"),
    *("timm", "numpy", "scikit-learn", "pillow"),
)


def run_all(
    settings: Settings,
    datasets: list[Dataset],
    data: Path | None,
    out: Path,
    after_concepts: Callable[[], None] | None = None,
) -> None:
    """The results go to the folder of an unfinished run inside `out`."""
    work, records = out / UNFINISHED, {}
    text = f"# format {FORMAT}\n{yaml.safe_dump(settings.model_dump(), sort_keys=False)}"
    write_bytes(work / SETTINGS, text.encode())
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
                if after_concepts:
                    after_concepts()
        records[dataset.name] = record
    write_json(work / MANIFEST, _manifest(settings) | {"datasets": records})


def _manifest(settings: Settings) -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in PACKAGES}
    device = pick_device(settings.device)
    machine = {
        "architecture": platform.machine(),
        "processor": torch.cpu.get_capabilities().get("cpu_name"),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "device": str(device),
        "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        "precision": str(pick_dtype(settings.precision, device)).removeprefix("torch."),
    }
    return {
        "settings": settings.model_dump(),
        "versions": {"python": platform.python_version()} | versions,
        "machine": machine,
    }
