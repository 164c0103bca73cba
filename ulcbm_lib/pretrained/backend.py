"""What an encoder or a detector provides. Making one finds its files, and loads nothing."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor

from ulcbm_lib.pretrained import hub
from ulcbm_lib.store.cache import SHARD


class Backend:
    STANDS_IN = True  # for the paper's model, which every caption then says
    CPU_BATCH = 8
    config: Any = None  # all that its outputs depend on, beside the weights and the precision

    def __init__(self, model: str, architecture: str, device: str, precision: str) -> None:
        self.architecture = architecture
        self.device = hub.pick_device(device)
        self.dtype = hub.pick_dtype(precision, self.device)
        self.title = Path(model).name.partition("@")[0]
        self.weights = self.find(model)
        elsewhere = "cpu" if device == "cpu" else "auto", str(self.dtype).removeprefix("torch.")
        self._arguments = self.weights.pinned, architecture, *elsewhere

    def __reduce__(self) -> tuple[Any, ...]:
        """A Ray worker loads the same weights, in the same precision, on its own device."""
        return type(self), self._arguments

    @cached_property
    def batch(self) -> int:
        """The images to give an encoder at once."""
        return self.CPU_BATCH if self.device.type == "cpu" else SHARD

    def find(self, model: str) -> hub.Weights:
        return hub.find_weights(model)

    def identity(self) -> dict[str, Any]:
        revision = self.weights.revision
        precision = str(self.dtype)
        return {"architecture": self.config, "revision": revision, "precision": precision}


class Encoder(Backend, ABC):
    """Maps images and phrases to unit vectors [n, d] of one space, in float32 on the CPU."""

    @property
    def crops(self) -> bool:
        """Whether it sees only the central square of an image."""
        return False

    @abstractmethod
    def images(self, images: list[Image.Image]) -> Tensor: ...

    @abstractmethod
    def texts(self, texts: list[str]) -> Tensor: ...


class Detector(Backend, ABC):
    READS_POOL = False  # whether a phrase's score depends on the other phrases

    @abstractmethod
    def propose(
        self, images: list[Image.Image], pools: list[list[str]], size: int
    ) -> list[tuple[Tensor, Tensor]]:
        """Each image's scores [phrases, proposals], and boxes [proposals, 4] as centre and size."""

    def refuse_long_phrases(self, phrases: list[str]) -> None:
        """Stop now at a phrase that the model would cut, if that needs no weights."""
        return
