"""Finding a model's files, and the device and precision to run it with."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from tqdm.asyncio import tqdm

from ulcbm_lib.errors import InputError

TRANSFORMERS_FILES = ("*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors")


@dataclass(frozen=True)
class Weights:
    """A folder of model files. `revision` is the Hub's commit, or a hash of a local folder."""

    folder: Path
    revision: str
    pinned: str  # the setting that names these very files, from any working folder


class _LateBar(tqdm):  # type: ignore[type-arg]
    """Shows only if a download takes a while, and so not for files that are here already."""

    def __init__(self, *args: Any, name: str | None = None, **options: Any) -> None:
        options.update(delay=3, leave=False)
        super().__init__(*args, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        return self.format_dict["elapsed"] > 3 and super().display(msg, pos)


def find_weights(model: str, files: tuple[str, ...] = TRANSFORMERS_FILES) -> Weights:
    """`model` is a local folder, or NAME or NAME@COMMIT on the Hugging Face Hub."""
    if Path(model).is_dir():
        digest = hashlib.sha256()
        for path in sorted(path for pattern in files for path in Path(model).glob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return Weights(Path(model), digest.hexdigest()[:40], str(Path(model).resolve()))
    name, _, commit = model.partition("@")
    try:
        folder = snapshot_download(
            name,
            revision=commit or None,
            allow_patterns=list(files),
            ignore_patterns="*/*",
            tqdm_class=_LateBar,
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not get the model '{model}' from huggingface.co ({type(error).__name__}). "
            "Check the name and the network, or set the model to a folder that holds its files."
        ) from error
    return Weights(Path(folder), Path(folder).name, f"{name}@{Path(folder).name}")


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without its bars, and its reports on token ids and heads that we never use."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load(kind: Any, folder: Path, **options: Any) -> Any:
    try:
        with quiet_transformers():
            return kind.from_pretrained(folder, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"transformers cannot load {folder} ({str(error).splitlines()[0]}). "
            "Check that the model suits its backend."
        ) from error


def pick_device(name: str) -> torch.device:
    """`auto` is the accelerator, if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    device = torch.device(name)
    if device.type != "cpu" and (accelerator is None or accelerator.type != device.type):
        raise InputError(f"This machine has no {name} device. Use --set device=auto.")
    return device


def pick_dtype(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware multiplies in it, and float32 elsewhere."""
    if name == "auto":
        features = torch.cpu.get_capabilities()
        native = device.type == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16"))
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        name = "bfloat16" if native else "float32"
    return {"bfloat16": torch.bfloat16, "float32": torch.float32}[name]


def refuse_long_phrases(phrases: list[str], lengths: list[int], limit: int, model: str) -> None:
    """Tokenizers cut a long phrase silently; stop instead."""
    for phrase, length in zip(phrases, lengths, strict=True):
        if length > limit:
            raise InputError(
                f"{phrase!r} has {length} tokens and {model} reads {limit}. Shorten it."
            )
