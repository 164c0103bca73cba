"""MNIST's handwritten digits, from which `digits` is made."""

from collections.abc import Callable, Sequence

from PIL import Image

from ulcbm_lib.data.parquet import HubImages, decode
from ulcbm_lib.data.spec import Source

MNIST = HubImages(
    "ylecun/mnist",
    "mnist",
    "image",
    "label",
    {
        "train": "f2c01285a9f89399335b00ee4e8d499dc4e46db5e39c74903ce5618d895eb3bf",
        "test": "d49fcf556ce25b002b302e318ce4a11098bbfe5d4499c3f35d7c72297c52374b",
    },
)


def handwriting(source: Source, part: str) -> tuple[Sequence[int], Callable[[int], Image.Image]]:
    if source.data is None:
        MNIST.download(source.root)
    _, images, digits = MNIST.read(source.root, part)
    return digits, lambda row: decode(images[row])
