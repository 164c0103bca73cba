"""`digits` (ProbCBM, section 5.1): generated pictures of three or four handwritten digits.

A picture's name says what lies in its four quadrants, as in `train/0/17/6-20`.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import PositiveInt

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.options import AtLeastTwo, Recipe
from ulcbm_lib.data.spec import Attributes, Box, DatasetSpec, Source

# The paper's Table 2. No two classes share three digits, so dropping one leaves the class clear.
CLASSES = (
    *("0246", "0259", "0347", "0368", "1257", "1249"),
    *("1356", "1378", "1468", "3579", "2478", "2568"),
)
COLOURS = np.array([(1, 0.2, 0.2), (0.2, 1, 0.2), (0.3, 0.5, 1), (1, 1, 0.2), (1, 0.3, 1)])
SIDE, DROP_CHANCE = 28, 0.5
PER_CLASS = {"train": 5668, "test": 937}  # the paper's totals, spread evenly

Handwriting = tuple[Sequence[int], Callable[[int], Image.Image]]  # the digits, and a row's image


def bundled(part: str) -> Handwriting:
    """scikit-learn's 8 x 8 digits, enlarged. Every third is kept for testing."""
    from sklearn.datasets import load_digits

    found = load_digits()
    rows = (np.arange(len(found.target)) % 3 == 0) == (part == "test")
    pixels = (found.images[rows] * 255 / 16).astype(np.uint8)

    @cache
    def image(row: int) -> Image.Image:
        large = Image.fromarray(pixels[row]).resize((20, 20), Image.Resampling.BICUBIC)
        return large.crop((-4, -4, 24, 24)).convert("RGB")

    return found.target[rows].tolist(), image


class DigitRecipe(Recipe):
    handwriting: Literal["mnist", "scikit-learn"] = "mnist"
    epochs: PositiveInt = 30
    class_dim: AtLeastTwo = 32


def load(source: Source) -> Dataset:
    """Training and test pictures are made from different handwritten digits."""
    handwriting: Callable[[str], Handwriting] = bundled
    if real := getattr(source.recipe, "handwriting", None) == "mnist":
        from ulcbm_lib.data import mnist

        handwriting = partial(mnist.handwriting, source)
    train = _split("train", handwriting("train"), source.subset.train_per_class)
    test = _split("test", handwriting("test"), source.subset.test_per_class)
    whose = "MNIST's" if real else "scikit-learn's (stand-in for MNIST's)"
    names = [", ".join(digits) for digits in CLASSES]
    return Dataset("digits", names, train, test, origin=f" made from {whose} digits")


def contents(picture: str) -> dict[str, Box]:
    """Each digit and its quadrant, row by row. In the name, `-` is an empty quadrant."""
    boxes = [(x, y, x + 0.5, y + 0.5) for y in (0, 0.5) for x in (0, 0.5)]
    return {f"digit {d}": box for d, box in zip(picture[-4:], boxes, strict=True) if d != "-"}


ATTRIBUTES = Attributes(
    [f"digit {digit}" for digit in range(10)],
    [f"{digit - digit % 2} or {digit - digit % 2 + 1}" for digit in range(10)],
    lambda split: np.array([[str(d) in p.name[-4:] for d in range(10)] for p in split.pictures]),
)
SPEC = DatasetSpec(
    "digits (generated)",
    load,
    papers=("probcbm",),
    attributes=lambda *_: ATTRIBUTES,
    contents=contents,
    recipe=DigitRecipe,
    occlusion=0.5,
    absent_from=("intervention",),
)


def _split(part: str, handwriting: Handwriting, per_class: int | None) -> Split:
    digits, image = handwriting
    rows = [np.flatnonzero(np.array(digits) == digit) for digit in range(10)]
    pictures = []
    classes = []
    for label, members in enumerate(CLASSES):
        rng = np.random.default_rng([part == "test", label])
        for number in range(per_class or PER_CLASS[part]):
            layout = [members[place] for place in rng.permutation(4)]
            if rng.random() < DROP_CHANCE:
                layout[rng.integers(4)] = "-"
            written = [
                (place, int(digit), int(rng.choice(rows[int(digit)])))
                for place, digit in enumerate(layout)
                if digit != "-"
            ]
            draw = partial(_draw, image, written)
            pictures.append(Picture.from_pixels(draw, f"{part}/{label}/{number}/{''.join(layout)}"))
            classes.append(label)
    return Split(pictures, classes)


def _draw(image: Callable[[int], Image.Image], written: list[tuple[int, int, int]]) -> Image.Image:
    """Each digit is written as its quadrant, its value and its row of the handwriting."""
    canvas = np.zeros((2, SIDE, 2, SIDE, 3), dtype=np.uint8)
    for place, digit, row in written:
        canvas[place // 2, :, place % 2] = np.asarray(image(row)) * COLOURS[digit // 2]
    return Image.fromarray(canvas.reshape(2 * SIDE, 2 * SIDE, 3))
