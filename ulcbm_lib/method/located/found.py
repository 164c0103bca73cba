"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ulcbm_lib.method.located.cells import GRID, Photos, Whitening, cells_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.losses import BATCH, MapLabels, train_maps
from ulcbm_lib.method.located.maps import Maps, boxes_of, concatenate, pooled

SAME_PLACE = 0.9  # the overlap from which a map repeats another


def overlaps(cells: Tensor, first: Maps, second: Maps, config: Config) -> Tensor:
    """[first maps, second maps], from 0 to 1."""

    def heat(maps: Maps) -> Tensor:
        logits = maps(cells)
        present = pooled(logits, config.top_cells) > 0
        shown = logits.softmax(dim=2) * present[..., None]
        return F.normalize(shown.transpose(0, 1).flatten(1), dim=1)

    return heat(first) @ heat(second).T


def without_repeats(cells: Tensor, new: Maps, kept: Maps, config: Config) -> Maps:
    """`cells` are those of the class whose maps are `new`."""
    rows: list[int] = []
    for row in range(len(new)):
        earlier = concatenate([kept, new[rows]])
        if not (overlaps(cells, new[[row]], earlier, config) > SAME_PLACE).any():
            rows.append(row)
    return new[rows]


SMALL_CLASS = 0.25  # of the largest class's images


def recentred(maps: Maps, cells: Tensor, classes: Tensor, config: Config) -> Maps:
    scores = torch.cat([pooled(maps(batch), config.top_cells) for batch in cells.split(BATCH)])
    sizes = classes.bincount()
    trust = (sizes[classes] / sizes.max() / SMALL_CLASS).clamp(max=1)
    moves = (scores.mean(dim=0) - scores) * (1 - trust[:, None])
    present = F.one_hot(classes).float()
    sides = F.normalize(present, p=1, dim=0) + F.normalize(1 - present, p=1, dim=0)
    return Maps(maps.weight, maps.bias - (sides * moves).sum(dim=0) / 2)


FEW_IMAGES = 100


def find_concepts(
    cells: Tensor, classes: Tensor, white: Whitening, kept: Maps, config: Config
) -> list[Maps]:
    """Each class's found concepts."""
    ways = [config]
    if len(classes) <= FEW_IMAGES:
        ways.append(replace(config, first_cells=config.top_cells))
    members = MapLabels(F.one_hot(classes).float())
    trained = [train_maps(cells, members, white, way, of_classes=True) for way in ways]
    trained = [recentred(maps, cells, classes, config) for maps in trained]
    found = []
    for label in range(len(trained[0])):
        own = concatenate([maps[[label]] for maps in trained])
        found.append(without_repeats(cells[classes == label], own, kept, config))
    return found


COVER_MARGIN = 2  # cells round a box, since a sliver of a mark would teach as much as all of it


def covers_for(photos: Photos, struck: Maps, config: Config) -> list[list[list[float]]]:
    """The boxes to paint in each photo."""
    wider = np.array([-1, -1, 1, 1]) * COVER_MARGIN / GRID
    images = torch.arange(len(photos.sample_keys))
    covers: list[list[list[float]]] = [[] for _ in images]
    for one in range(len(struck)):
        logits = torch.cat([struck[[one]](cells_of(batch)) for batch in photos.patches(images)])
        present = (pooled(logits, config.top_cells)[:, 0] > 0).nonzero()[:, 0].tolist()
        for image, key in enumerate(photos.sample_keys.tolist() if present else []):
            source = image if image in present else present[key % len(present)]
            boxes = np.reshape(boxes_of(logits[source, 0], config), (-1, 4))
            covers[image] += (boxes + wider).clip(0, 1).round(2).tolist()
    return covers
