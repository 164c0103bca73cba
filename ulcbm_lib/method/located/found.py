"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from dataclasses import replace
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from torch import Tensor
from ulcbm_lib.method.located.cells import GRID
from ulcbm_lib.method.located.cells import Photos
from ulcbm_lib.method.located.cells import Whitening
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.losses import BATCH
from ulcbm_lib.method.located.losses import MapLabels
from ulcbm_lib.method.located.losses import train_maps
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.method.located.maps import pooled
import numpy as np
import torch
import torch.nn.functional as F


START_LENGTH = 1 / 3  # of a kind's first weights


def kinds_of(cells: Tensor, class_map: Maps, white: Whitening, config: Config) -> Tensor:
    """The cells of one class's images -> first weights [kinds, d]."""
    top = class_map(cells)[:, 0].topk(config.top_cells).indices
    best = cells[torch.arange(len(cells))[:, None], top].flatten(0, 1).float()
    best = F.normalize((best - white.mean) @ white.matrix, dim=1)
    centres = KMeans(config.kinds, n_init=3, random_state=0).fit(best.numpy()).cluster_centers_
    return START_LENGTH * F.normalize(torch.tensor(centres), dim=1)


FEW_IMAGES = 100


def starts_of(cells: Tensor, classes: Tensor, white: Whitening, config: Config) -> Tensor:
    """The first weights of the found concepts [classes, starts, d]."""
    ways = [config]
    if len(classes) <= FEW_IMAGES:
        ways.append(replace(config, first_cells=config.top_cells, kinds=1))
    members = MapLabels(F.one_hot(classes).float())
    starts = []
    for way in ways:
        first = train_maps(cells, members, white, way, of_classes=True)
        kinds = [kinds_of(cells[classes == k], first[[k]], white, way) for k in range(len(first))]
        starts.append(torch.stack(kinds))
    return torch.cat(starts, dim=1)


def merged(cells: Tensor, new: Maps, kept: Maps, config: Config) -> Maps:
    """`cells` are those of the class whose maps are `new`."""
    logits = (new + kept)(cells)
    heat = logits.softmax(dim=2) * (pooled(logits, config.top_cells) > 0)[..., None]
    heat = F.normalize(heat.transpose(0, 1).flatten(1), dim=1)
    groups = torch.tensor(connected_components((heat @ heat.T > config.alike).numpy())[1]).long()
    members = F.one_hot(groups).T.float()
    means = F.normalize(members[~members[:, len(new) :].any(dim=1), : len(new)], p=1, dim=1)
    return Maps(means @ new.weight, means @ new.bias)


SMALL_CLASS = 0.25  # of the largest class's images


def recentred(maps: Maps, cells: Tensor, classes: Tensor, present: Tensor, config: Config) -> Maps:
    scores = torch.cat([pooled(maps(batch), config.top_cells) for batch in cells.split(BATCH)])
    sizes = classes.bincount()
    kept = (sizes[classes] / sizes.max() / SMALL_CLASS).clamp(max=1)
    moves = (scores.mean(dim=0) - scores) * (1 - kept[:, None])
    sides = F.normalize(present, p=1, dim=0) + F.normalize(1 - present, p=1, dim=0)
    return Maps(maps.weight, maps.bias - (sides * moves).sum(dim=0) / 2)


def find_concepts(
    cells: Tensor, classes: Tensor, white: Whitening, kept: Maps, config: Config
) -> list[Maps]:
    """Each class's found concepts."""
    starts = starts_of(cells, classes, white, config)
    present = F.one_hot(classes).float().repeat_interleave(starts.shape[1], dim=1)
    start = starts.flatten(0, 1)
    maps = train_maps(cells, MapLabels(present), white, config, start, of_classes=True)
    maps = recentred(maps, cells, classes, present, config)
    rows = torch.arange(len(maps)).split(starts.shape[1])
    return [merged(cells[classes == k], maps[rows[k]], kept, config) for k in range(len(starts))]


def covers_for(photos: Photos, struck: Maps, config: Config) -> list[list[list[float]]]:
    """The boxes to paint in each photo, which are a cell wider than the concepts' own."""
    images = torch.arange(len(photos.sample_keys))
    covers: list[list[list[float]]] = [[] for _ in images]
    for one in range(len(struck)):
        logits = torch.cat([struck[[one]](cells_of(batch)) for batch in photos.patches(images)])
        present = (pooled(logits, config.top_cells)[:, 0] > 0).nonzero()[:, 0].tolist()
        for image, key in enumerate(photos.sample_keys.tolist() if present else []):
            source = image if image in present else present[key % len(present)]
            boxes = np.reshape(boxes_of(logits[source, 0], config), (-1, 4))
            covers[image] += (boxes + np.array([-1, -1, 1, 1]) / GRID).clip(0, 1).round(2).tolist()
    return covers
