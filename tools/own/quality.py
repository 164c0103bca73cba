"""python -m tools.own.quality DATA: what labels buy on blood cells, and what is unfamiliar."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from tools.own.birds import CONCEPTS, TABLES, species, write_birds
from ulcbm_lib import Classifier, fit
from ulcbm_lib.data import cifar
from ulcbm_lib.data.own.finder import ImageFinder
from ulcbm_lib.data.own.labels import read_labels
from ulcbm_lib.data.own.sources import Embedded
from ulcbm_lib.data.spec import Source
from ulcbm_lib.method.concept_truth import aucs
from ulcbm_lib.method.located.model import probabilities
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import read_table, write_table


def scores(run: Path) -> dict[str, Any]:
    accuracy = read_table(run / "figures" / "accuracy.csv")["accuracy"]
    tested = read_table(run / "own" / "predictions.csv")
    shares = {"flagged": tested["unfamiliar"].mean(), "named_share": tested["named_share"].mean()}
    return {"accuracy": accuracy[0], "probe": accuracy[1], **shares}


def blood(data: Path, home: Path) -> Iterator[dict[str, Any]]:
    images = data / "blood" / "images"
    whole = data / "blood" / "attributes.csv"
    table = pd.read_csv(whole)
    table = table[table["img_name"].isin([path.name for path in images.glob("train/*/*")])]
    table.groupby("label").sample(10, random_state=0).to_csv(home / "ten.csv", index=False)
    cells = resources.load_dataset("own", Source(images=images))
    said = {row.image: row.answers for row in read_labels(whole, ImageFinder.of(cells)).rows}
    for case, labels in ("all", whole), ("ten", home / "ten.csv"), ("none", None):
        changes: dict[str, Any] = {"concepts.source": "none"}
        classifier = fit(images, None, labels, home / case, **changes)
        row = {"case": f"blood, {case}", **scores(home / case), "found": len(classifier.found)}
        if named := [name for name in classifier.concepts if name not in classifier.found]:
            model = classifier.located("quality").model
            test = cells.test
            seen = probabilities(
                model.concepts, resources.backbones(Settings()).patches(test.pictures)
            )
            known = [[said[Path(p.name).name][c] for c in named] for p in test.pictures]
            given = seen[:, : len(named)], torch.tensor(known).long(), torch.tensor(test.classes)
            row |= {"concept_auc": aucs(*given)["auc"]}
        yield row


def flagged(classifier: Classifier, images: Sequence[Any]) -> float:
    read = (one for one in classifier.embed_all(images) if isinstance(one, Embedded))
    return float(np.mean([bool(classifier.explain(one).unfamiliar) for one in read]))


def birds(data: Path, home: Path) -> Iterator[dict[str, Any]]:
    write_birds(data, home)
    classifier = fit(home / "birds", home / "birds.json", out=home / "run")
    outcomes = read_table(home / "run" / "own" / "concepts.csv")
    planted = np.array(
        [c in CONCEPTS[k][-3:] for k, c in outcomes[["class", "concept"]].to_numpy()]
    )
    kept = outcomes["shown_as"].notna()
    shares = {"planted_kept": kept[planted].mean(), "true_kept": kept[~planted].mean()}
    yield {"case": "birds", **scores(home / "run"), **shares, "found": len(classifier.found)}

    things = cifar.CIFAR10.load(Source(data))
    few = things.test.subset(10, 5)
    generator = np.random.default_rng(0)
    noise = [
        Image.fromarray(generator.integers(256, size=(side, side, 3), dtype=np.uint8))
        for side in range(20, 420, 50)
    ]
    strangers: dict[str, list[Any]] = {
        "other things": [
            p.open()
            for p, k in zip(few.pictures, few.classes, strict=True)
            if things.class_names[k] != "bird"
        ],
        "blank or noise": [
            Image.new("RGB", (300, 200), c) for c in ("white", "black", "grey", "skyblue")
        ]
        + noise,
        "other species": [min(f.iterdir()) for f in species(data) if f.name not in CONCEPTS],
    }
    for case, images in strangers.items():
        yield {"case": case, "flagged": flagged(classifier, images), "images": len(images)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        given = Path(sys.argv[1]), Path(folder)
        write_table(pd.DataFrame([*blood(*given), *birds(*given)]), TABLES / "quality.csv")
