"""Make the stored numbers of the data set `birds`, by running notebooks 01 and 02 on CUB.

    python -m tools.birds [DATA]

The file also gets what the same models give for one generated scene. A test can draw that scene,
and so can tell whether today's code and models still give the stored numbers.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ulcbm_lib.data import birds, scenes
from ulcbm_lib.data.images import Picture, Split
from ulcbm_lib.method.boxes import all_scores, best_boxes
from ulcbm_lib.run.captions import ulcbm_words
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.records import Candidates, Detections
from ulcbm_lib.run.stored import made_with
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import write_tensors


def sample(settings: Settings) -> dict[str, Tensor]:
    picture = Picture.from_pixels(partial(scenes.draw, "train/beach/0"), "")
    phrases = list(scenes.CLASSES["beach"])
    encoder = resources.encoder(settings)
    detector = resources.detector(settings, settings.of("cub").detector_size)
    return {
        "sample_image": encoder.images([picture]),
        "sample_texts": encoder.texts(phrases),
        "sample_boxes": detector.ground([picture], [phrases], best_boxes),
    }


def listed(split: Split) -> list[tuple[str, str, int]]:
    pairs = zip(split.pictures, split.classes, strict=True)
    return [(Path(picture.name).stem, picture.digest[:12], label) for picture, label in pairs]


def pack(run: Run) -> dict[str, Tensor]:
    pooled = run.load(Candidates)
    grounded = run.load(Detections)
    about = {
        "class_names": list(run.dataset.class_names),
        "train": listed(run.dataset.train),
        "test": listed(run.dataset.test),
        "members": pooled.members,
        "labo_members": pooled.labo_members,
        "settings": made_with(run.settings),
        "captions": ulcbm_words(run),
    }
    return sample(run.settings) | {
        "about": torch.tensor(list(json.dumps(about).encode()), dtype=torch.uint8),
        "images": torch.cat([grounded.embeddings, run.embed(run.dataset.test)]).half(),
        "texts": pooled.texts.half(),
        "labo_texts": pooled.labo_texts.half(),
        "boxes": grounded.boxes,
    }


def best_proposals(run: Run) -> dict[str, Tensor]:
    """As many for each image as all pools have concepts, which takes Equation 1 to about 0."""
    pools = run.load(Candidates).pools
    (scores,) = run.ground(pools, all_scores)
    best, order = scores.flatten(1).topk(sum(map(len, pools)))
    return {"scores": best, "slots": (order // scores.shape[2]).to(torch.uint8)}


if __name__ == "__main__":
    data = next(iter(sys.argv[1:]), None)
    changes = {"precision": "float32", "subset.cub.classes": 50}
    with tempfile.TemporaryDirectory() as folder:
        run = Run("03_calibration", "cpu", "cub", data, f"{folder}/run", changes)  # runs 01 and 02
        write_tensors(birds.FILE, pack(run))
        write_tensors(birds.proposals_of(birds.FILE), best_proposals(run))
