"""`scenes`: generated pictures of a few coloured shapes, with known presence and boxes."""

import json
import math
import re
import zlib
from functools import partial
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.options import PhotoRecipe
from ulcbm_lib.data.spec import Box, DatasetSpec, Generator, GroundTruth, Lists, Source, Truth

SIDE = 384
COMMON_CHANCE, RARE_CHANCE = 0.7, 0.15
COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 160, 50),
    "blue": (30, 70, 220),
    "yellow": (250, 220, 20),
    "black": (15, 15, 15),
}
# Each class has four common shapes, then a rare one. Neighbours share two, so classes overlap.
CLASSES = {
    "beach": ("yellow circle", "blue square", "red triangle", "green star", "black heart"),
    "circus": ("red triangle", "green star", "blue circle", "yellow cross", "red square"),
    "garden": ("blue circle", "yellow cross", "green triangle", "red heart", "blue star"),
    "harbour": ("green triangle", "red heart", "black square", "blue cross", "yellow triangle"),
    "night": ("black square", "blue cross", "yellow star", "red circle", "green heart"),
    "workshop": ("yellow star", "red circle", "yellow circle", "blue square", "black cross"),
}


def description(class_name: str) -> str:
    """What the language model is told about a class."""
    *common, rare = CLASSES[class_name]
    usual = f"a {', a '.join(common[:-1])} and a {common[-1]}"
    return f"It usually has {usual}. Now and then it has a {rare}."


def decoys(class_name: str) -> list[str]:
    """Near misses to plant in a class's pool: a right shape in a colour that is never drawn."""
    first, second = (phrase.split()[1] for phrase in CLASSES[class_name][:2])
    return [f"purple {first}", f"pink {second}"]


def stored_answers(dataset: Dataset, _: Source) -> tuple[str, Lists]:
    """The name of the language model whose answers ship with the package, and those answers."""
    stored = json.loads(files(__package__).joinpath("scenes_answers.json").read_bytes())
    return stored["source"], {name: stored["answers"][name] for name in dataset.class_names}


def load(source: Source) -> Dataset:
    """A picture depends on its name alone, such as `train/beach/7`."""
    names = list(CLASSES)[: source.subset.classes]

    def split(part: str, count: int) -> Split:
        pictures = [f"{part}/{name}/{number}" for name in names for number in range(count)]
        classes = [index for index in range(len(names)) for _ in range(count)]
        return Split([Picture.from_pixels(partial(draw, name), name) for name in pictures], classes)

    train = split("train", source.subset.train_per_class or 100)
    return Dataset("scenes", names, train, split("test", source.subset.test_per_class or 50))


def contents(picture: str) -> dict[str, Box]:
    """The shapes in a picture, each with its left, top, right and bottom as shares of the side."""
    rng = np.random.default_rng(zlib.crc32(picture.encode()))
    shapes = CLASSES[picture.split("/")[1]]
    drawn = np.zeros(len(shapes), dtype=bool)
    while drawn.sum() < 2:
        drawn = rng.random(len(shapes)) < [*[COMMON_CHANCE] * 4, RARE_CHANCE]
    boxes = {}
    for index, cell in zip(np.flatnonzero(drawn), rng.permutation(9), strict=False):
        side = rng.uniform(0.17, 0.27)
        left, top = np.array(divmod(cell, 3)) / 3 + rng.uniform(0.02, 1 / 3 - 0.02 - side, 2)
        boxes[shapes[index]] = (float(left), float(top), float(left + side), float(top + side))
    return boxes


def is_present(picture: str, concept: str) -> bool | None:
    """Whether the picture shows the concept. None, unless it is just a colour and a shape."""
    colours = "|".join([*COLOURS, "purple", "pink", "orange", "white", "brown"])
    parsed = re.fullmatch(f"(({colours}) ({'|'.join(OUTLINES)}))(e?s)?", concept)
    return parsed[1] in contents(picture) if parsed else None


def truth(dataset: Dataset, _: Source) -> Truth:
    """A class lists its common shapes. The cover hides a picture's first shape."""
    concepts = sorted({shape for name in dataset.class_names for shape in CLASSES[name]})

    def of_split(split: Split) -> GroundTruth:
        each = [contents(picture.name) for picture in split.pictures]
        boxes = np.array([[shapes.get(c, [np.nan] * 4) for c in concepts] for shapes in each])
        hidden = np.array([[c == next(iter(shapes)) for c in concepts] for shapes in each])
        return GroundTruth(
            np.isfinite(boxes[..., 0]).astype(int),
            (boxes[:, :, None, :2] + boxes[:, :, None, 2:]) / 2,
            np.full((len(each), 2), 0.15),
            boxes[hidden] + [-0.02, -0.02, 0.02, 0.02],
            hidden,
        )

    return Truth(concepts, [CLASSES[name][:4] for name in dataset.class_names], of_split)


def draw(picture: str) -> Image.Image:
    grey = 215 + zlib.crc32(picture.encode()) % 35
    canvas = Image.new("RGB", (2 * SIDE, 2 * SIDE), (grey,) * 3)  # halved below, to smooth edges
    for phrase, (left, top, right, _) in contents(picture).items():
        colour, shape = phrase.split()
        points = (OUTLINES[shape] * (right - left) + (left, top)) * canvas.width
        ImageDraw.Draw(canvas).polygon(points.flatten().tolist(), fill=COLOURS[colour])
    return canvas.reduce(2)


def _outlines() -> dict[str, np.ndarray]:
    """Each shape's corners, stretched to fill the unit square."""
    turn = np.linspace(0, 2 * math.pi, 60, endpoint=False)
    sin = np.sin(turn)
    cos = np.cos(turn)
    dip = 13 * cos - 5 * np.cos(2 * turn) - 2 * np.cos(3 * turn) - np.cos(4 * turn)
    arm = np.array([1 - 3j, 1 - 1j, 3 - 1j])
    corners = {
        "circle": sin + 1j * cos,
        "square": np.array([0, 1, 1 + 1j, 1j]),
        "triangle": np.array([0.5, 1 + 1j, 1j]),
        "star": (sin - 1j * cos)[::6] * np.tile([1, 0.4], 5),
        "cross": np.concatenate([arm * 1j**quarter for quarter in range(4)]),
        "heart": 16 * sin**3 - 1j * dip,
    }
    points = {shape: np.stack([z.real, z.imag], axis=1) for shape, z in corners.items()}
    return {shape: (xy - xy.min(axis=0)) / np.ptp(xy, axis=0) for shape, xy in points.items()}


OUTLINES = _outlines()
SPEC = DatasetSpec(
    "scenes (generated)",
    load,
    papers=("ulcbm", "located", "meaning"),
    recipe=PhotoRecipe,
    centre_crop=False,
    truth=truth,
    answers=stored_answers,
    generator=Generator(draw, is_present, description, decoys),
    contents=contents,
    trains_backbone=True,
    absent_from=("validity", "accuracy", "cca_vs_nec"),
)
