"""`DatasetSpec`: all that differs between data sets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.data.options import Recipe, Subset
from ulcbm_lib.store.paths import cache_root

Lists = dict[str, list[str]]  # each class's phrases
Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the image


@dataclass(frozen=True)
class Source:
    """What a loader is told. It may return more than the subset, which is cut afterwards."""

    data: Path | None = None  # the user's folder of data sets. Without one, loaders download
    subset: Subset = Subset()
    recipe: Recipe | None = None
    images: Path | None = None  # the user's own folder of classes
    runs: Sequence[Path] = ()  # that may have split it before
    columns: Mapping[str, str | None] | None = None  # of a table of images: the headings to use
    labels: Sequence[Path] = ()  # files of people's answers on the user's images

    @property
    def root(self) -> Path:
        return self.data or cache_root() / "data"


@dataclass(frozen=True)
class Attributes:
    """Concept labels that come with a data set."""

    names: Sequence[str]
    groups: Sequence[str]  # of each concept; a person corrects a group at a time
    labels: Callable[[Split], np.ndarray]  # [images, concepts], true where present
    # [images, the named concepts, points, 2]: x and y as shares, or NaN. None if nothing is marked.
    places: Callable[[Split, Sequence[str]], np.ndarray | None] = lambda split, names: None
    notes: Sequence[str] = ()  # on how they were read


@dataclass(frozen=True)
class GroundTruth:
    """What is known of each image of a split. Places are shares of its width and its height."""

    known: np.ndarray  # [images, concepts]: 1 present, 0 absent, -1 nobody answered
    places: np.ndarray | None = (
        None  # [images, concepts, points, 2], or NaN for a part out of sight
    )
    reach: np.ndarray | None = None  # [images, 2]: how far from a place a box's centre may be
    covers: np.ndarray | None = None  # [images, 4]: a box that hides some parts, or NaN
    hidden: np.ndarray | None = None  # [images, concepts]: whether it hides the concept's part
    regions: np.ndarray | None = None  # [images, concepts, boxes, 4]: people's boxes, or NaN

    def among(self, images: np.ndarray) -> "GroundTruth":
        return GroundTruth(**{k: v[images] for k, v in vars(self).items() if v is not None})


@dataclass(frozen=True)
class Truth:
    """Concepts that are known image by image, for judging what models say of them."""

    concepts: Sequence[str]
    lists: Sequence[Sequence[str]]  # of each class: all that a model is told
    of: Callable[[Split], GroundTruth]
    # Each class's phrases, where the concepts are not ones that a model could be told.
    phrases: Sequence[Sequence[str]] | None = None


@dataclass(frozen=True)
class Generator:
    """What is known of generated pictures. Each function takes a picture's name, or a class's."""

    draw: Callable[[str], Image.Image]
    is_present: Callable[[str, str], bool | None]  # the concept; None if nobody can tell
    description: Callable[[str], str]  # what the language model is told about a class
    decoys: Callable[[str], list[str]]  # false concepts to plant in a class's pool


@dataclass(frozen=True)
class DatasetSpec:
    title: str
    load: Callable[[Source], Dataset]
    papers: Sequence[str] = ("ulcbm",)
    # The language model that has answered already and its answers, and LaBo's own candidates.
    answers: Callable[[Dataset, Source], tuple[str, Lists]] | None = None
    labo: Callable[[Dataset, Source], Lists] | None = None
    # The truth, if there is any. ProbCBM learns from `attributes`.
    attributes: Callable[[Dataset, Source], Attributes] | None = None
    truth: Callable[[Dataset, Source], Truth] | None = None
    labels_are_classes: bool = False  # as when each image has its diseases, and its class is one
    generator: Generator | None = None
    contents: Callable[[str], dict[str, Box]] | None = None  # a picture's concepts, by its name
    recipe: type[Recipe] | None = None
    centre_crop: bool = True  # of ProbCBM's test photographs
    occlusion: float = 64 / 299  # the share of a side, or of a digit, that ProbCBM's paper hides
    vlg_balance: float = 0.2  # VLG-CBM's share of the weight that would balance a concept's labels
    trains_backbone: bool = False  # in the appendix, as a check on the paper's encoder
    stored: Path | None = None  # what the models gave, for a data set that comes with no pixels
    absent_from: Sequence[str] = ()  # the papers' figures that do not show it
