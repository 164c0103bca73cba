"""python -m tools.own.scale DATA: time every command and method on a small and a large folder.

The photos are CIFAR-100's, enlarged and saved as JPEG, and the concepts are Label-free CBM's.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from tools.own.birds import TABLES
from tools.own.speed import Row, timed
from ulcbm_lib import Classifier
from ulcbm_lib.data import cifar
from ulcbm_lib.data.own.photos import read_photo
from ulcbm_lib.data.published import label_free_answers
from ulcbm_lib.data.spec import Source
from ulcbm_lib.pretrained.passes import chunks, in_threads
from ulcbm_lib.store.files import write_table

SIZES = {10: 100, 100: 1000}  # classes, and the new photos that each model is given
SIDE, TRAINING, TESTING = 384, 80, 20
PHRASES, LONGEST = 8, 30  # a class, and in characters


def write_folder(data: Path, classes: int, home: Path) -> None:
    """`home` gets photos/ with 100 a class, new/ with 10 others, and two concept files."""
    dataset = cifar.CIFAR100.load(Source(data))
    for folder, split in (
        ("photos", dataset.train.subset(classes, TRAINING)),
        ("photos", dataset.test.subset(classes, TESTING)),
        ("new", dataset.test.subset(classes, SIZES[classes] // classes, skip=TESTING)),
    ):
        for picture, label in zip(split.pictures, split.classes, strict=True):
            path = home / folder / dataset.class_names[label] / f"{picture.mark}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            picture.open().resize((SIDE, SIDE)).save(path)
    answers = label_free_answers(dataset, Source(data))[1]
    for file, count in ("concepts.json", PHRASES), ("fewer.json", PHRASES - 1):
        lists = {
            name: [phrase for phrase in answers[name] if len(phrase) <= LONGEST][:count]
            for name in dataset.class_names[:classes]
        }
        (home / file).write_text(json.dumps(lists))


def commands(home: Path) -> Iterator[Row]:
    run = ("run", "--images", "photos", "--out", "run")
    photo = min(home.glob("new/*/*"))
    for task, arguments in {
        "A first run": (*run, "--concepts", "concepts.json"),
        "Again, with a concept fewer in each class": (*run, "--concepts", "fewer.json"),
        "`predict` on one photo": ("predict", "run", photo),
        "`predict --csv` on the new photos": ("predict", "run", "new", "--csv", "new.csv"),
        "`predict --json --pictures` on those": (
            "predict",
            "run",
            "new",
            "--json",
            "--pictures",
            "drawn",
        ),
        "`evaluate` on those": ("evaluate", "run", "new"),
        "`export`": ("export", "run", "model.onnx"),
    }.items():
        yield task, *timed(home, "cache", "-m", "ulcbm_lib", *arguments)


def methods(home: Path) -> Iterator[Row]:
    classifier = Classifier(home / "run")
    photos = sorted(home.glob("new/*/*"))
    embedded = classifier.embed(photos[0])
    concept = classifier.concepts[0]
    calls: dict[str, Callable[[], object]] = {
        "(run)": lambda: Classifier(home / "run"),
        ".predict": lambda: classifier.predict(photos[1]),
        ".explain": lambda: classifier.explain(embedded, {concept: True}),
        ".heatmap": lambda: classifier.heatmap(photos[2], concept),
        ".weights": lambda: classifier.weights,
        ".explore": lambda: classifier.explore(home / "photos"),
        ".predict_proba": lambda: classifier.predict_proba(photos),
        ".transform": lambda: classifier.transform(photos),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        yield f"`Classifier{name}`", time.perf_counter() - start, None
    encoder = classifier.model.encoder
    batches = [list(map(read_photo, batch)) for batch in chunks(photos, encoder.batch)]
    start = time.perf_counter()
    for _ in in_threads(encoder.patches, batches, encoder.device):
        pass
    yield "The encoder alone, on the new photos once decoded", time.perf_counter() - start, None


if __name__ == "__main__":
    rows = []
    for classes in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_folder(Path(sys.argv[1]), classes, home := Path(folder))
            rows += [(classes, *row) for row in [*commands(home), *methods(home)]]
    table = pd.DataFrame(rows, columns=["classes", "task", "seconds", "gigabytes"])
    write_table(table, TABLES / "scale.csv")
