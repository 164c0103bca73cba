"""Finding a model's files, and the device and precision to run it with."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from tqdm.asyncio import tqdm

from ulcbm_lib.errors import InputError

TRANSFORMERS_FILES = ("*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors")


@dataclass(frozen=True)
class Weights:
    """One version of a model. `revision` is the Hub's commit, or a hash of a local folder."""

    folder: Path  # holds the files that `find_weights` was asked for
    revision: str
    pinned: str  # names this very version, from any working folder: what `load` takes


class _LateBar(tqdm):  # type: ignore[type-arg]
    """Shows only if a download takes a while, and so not for files that are here already."""

    def __init__(self, *args: Any, name: str | None = None, **options: Any) -> None:
        options.update(delay=3, leave=False)
        super().__init__(*args, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        return self.format_dict["elapsed"] > 3 and super().display(msg, pos)


@contextmanager
def loading(model: object) -> Iterator[None]:
    """Turn a library's failure into one line. Its first cause says what really went wrong."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the HTTP clients and file readers share no base class
        chain: list[BaseException] = [error]
        while cause := chain[-1].__cause__:
            chain.append(cause)
        first = next((one for one in reversed(chain) if str(one).strip()), error)
        words = " ".join(str(first).split())[:300]
        raise InputError(
            f"Could not load the model '{model}' ({type(first).__name__}: {words}). Check the "
            "name, its backend and the network, and run again. If its files are damaged, delete "
            "them. A model can also be a folder that holds its files."
        ) from error


def find_weights(model: str, files: tuple[str, ...] = ()) -> Weights:
    """`model` is a local folder, or NAME or NAME@COMMIT on the Hugging Face Hub.

    A model of transformers needs no `files`: its configuration gives the commit, and `load` gets
    the rest. The repository is never listed, which mirrors of the Hub may refuse.
    """
    if Path(model).is_dir():
        digest = hashlib.sha256()
        patterns = files or TRANSFORMERS_FILES
        for path in sorted(path for pattern in patterns for path in Path(model).glob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return Weights(Path(model), digest.hexdigest()[:40], str(Path(model).resolve()))
    name, _, commit = model.partition("@")
    for wanted in files or ("config.json",):
        with loading(model):
            found = hf_hub_download(name, wanted, revision=commit or None, tqdm_class=_LateBar)
        commit = Path(found).parent.name
    return Weights(Path(found).parent, commit, f"{name}@{commit}")


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without its bars, and its reports on token ids and heads that we never use."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load(kind: str, model: str | Path, **options: Any) -> Any:
    """`from_pretrained` of transformers' class `kind`, on a folder, NAME or NAME@COMMIT."""
    import transformers  # which takes seconds that a run on a filled cache can do without

    name, _, commit = (model, "", "") if Path(model).is_dir() else str(model).partition("@")
    with loading(model), quiet_transformers():
        return getattr(transformers, kind).from_pretrained(
            name, revision=commit or "main", **options
        )


def load_network(kind: str, model: str | Path, **options: Any) -> Any:
    """`load` for the weights, whose download is long enough to show."""
    return load(kind, model, tqdm_class=_LateBar, **options)


def pick_device(name: str) -> torch.device:
    """`auto` is the accelerator, if there is one. Every process that computes asks here first."""
    # So that reruns on CUDA agree, and its convolutions do not cut float32 to 10 bits.
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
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


def pick_attention(device: torch.device, dtype: torch.dtype) -> str:
    """On a processor without AMX, plain attention in bfloat16 is twice as fast as the fused."""
    amx = torch.cpu.get_capabilities().get("amx_bf16")
    return "eager" if device.type == "cpu" and dtype == torch.bfloat16 and not amx else "sdpa"


def refuse_long_phrases(phrases: list[str], lengths: list[int], limit: int, model: str) -> None:
    """Tokenizers cut a long phrase silently; stop instead."""
    for phrase, length in zip(phrases, lengths, strict=True):
        if length > limit:
            raise InputError(
                f"{phrase!r} has {length} tokens and {model} reads {limit}. Shorten it."
            )
