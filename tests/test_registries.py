"""A data set, an encoder or a detector is one file and one line."""

import pandas as pd
import torch

from ulcbm_lib.data import DATASETS, scenes
from ulcbm_lib.data.spec import DatasetSpec
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.pretrained import DETECTORS, ENCODERS
from ulcbm_lib.pretrained.backend import Detector, Encoder
from ulcbm_lib.run.figures import plot
from ulcbm_lib.run.notebook import Run

SPEC = DatasetSpec("My shapes", scenes.load)


class Constant(Encoder):
    def images(self, images):
        return torch.eye(2)[[0] * len(images)]

    texts = images


class Centre(Detector):
    def propose(self, images, pools, size):
        return [(torch.full((len(pool), 1), 0.5), torch.full((1, 4), 0.5)) for pool in pools]


def test_all_three_work_from_their_lines(tmp_path, monkeypatch):
    monkeypatch.setitem(DATASETS, "shapes", f"{__name__}:SPEC")
    monkeypatch.setitem(ENCODERS, "constant", f"{__name__}:Constant")
    monkeypatch.setitem(DETECTORS, "centre", f"{__name__}:Centre")
    changes = {
        "datasets": "shapes",
        "concepts.source": "local",
        "subset.shapes": {"classes": 2, "train_per_class": 1, "test_per_class": 1},
        "encoder": {"backend": "constant", "model": str(tmp_path)},
        "detector": {"backend": "centre", "model": str(tmp_path)},
    }
    run = Run("01_concepts", "demo", "shapes", None, str(tmp_path / "out"), changes)
    pictures = run.dataset.train.pictures
    boxes = run.detector.ground(pictures, [["a"], ["b"]], best_boxes)[:, :, 0]
    assert boxes.tolist() == [[[0.25, 0.25, 0.75, 0.75, 0.5]]] * 2
    assert run.encoder.images(pictures).tolist() == [[1, 0]] * 2
    run.save(source="nobody")
    run.save_table("concept_pools", pd.DataFrame({"outcome": ["kept"], "per_class": [2]}))
    figure = plot("concept_pools", pd.read_csv(run.out / "figures" / "concept_pools.csv"))
    assert figure.get_supxlabel().startswith("My shapes: 2 classes")
