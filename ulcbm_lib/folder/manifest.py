"""What a run writes down about itself: its settings, and what it ran on."""

import os
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
import yaml

from ulcbm_lib.pretrained.hub import pick_device, pick_dtype
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import FORMAT, write_bytes, write_json
from ulcbm_lib.store.paths import MANIFEST, SETTINGS

PACKAGES = (
    *("ulcbm", "torch", "torchvision", "transformers", "open_clip_torch", "groundingdino-py"),
    *("timm", "numpy", "scikit-learn", "pillow"),
)


def write_settings(settings: Settings, folder: Path) -> None:
    text = f"# format {FORMAT}\n{yaml.safe_dump(settings.model_dump(), sort_keys=False)}"
    write_bytes(folder / SETTINGS, text.encode())


def write_manifest(
    settings: Settings, datasets: Mapping[str, Any], folder: Path, threads: int | None = None
) -> None:
    versions = {"python": platform.python_version()} | {n: metadata.version(n) for n in PACKAGES}
    used = machine(settings) | {"threads": threads or torch.get_num_threads()}
    about = {"settings": settings.model_dump(), "versions": versions, "machine": used}
    write_json(folder / MANIFEST, about | {"datasets": datasets})


def machine(settings: Settings) -> dict[str, Any]:
    device = pick_device(settings.device)
    return {
        "architecture": platform.machine(),
        "processor": torch.cpu.get_capabilities().get("cpu_name"),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "cores": os.cpu_count(),
        "device": str(device),
        "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        "precision": str(pick_dtype(settings.precision, device)).removeprefix("torch."),
    }
