"""python -m tools.own.speed DATA RELEASE: time the commands, and those of a checkout of 0.1.0."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tools.own.birds import CONCEPTS, TABLES, write_birds
from ulcbm_lib import Classifier
from ulcbm_lib.data.photos import read_photo
from ulcbm_lib.files import write_table
from ulcbm_lib.pretrained.passes import chunks

Row = tuple[str, str, float, float | None]  # the task, the version, seconds and gigabytes


def timed(home: Path, code: Path, cache: str, *arguments: object) -> tuple[float, float]:
    """The seconds, and the most memory that one of its processes held."""
    environment = os.environ | {"PYTHONPATH": str(code), "ULCBM_CACHE": str(home / cache)}
    command, start = [sys.executable, "-m", "ulcbm_lib", *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def ten_times(home: Path) -> None:
    """Ten random crops of each photo."""
    generator = np.random.default_rng(0)
    for path in sorted(home.glob("birds/*/*")):
        (folder := home / "many" / path.parent.name).mkdir(parents=True, exist_ok=True)
        photo = read_photo(path)
        for number, cut in enumerate(generator.uniform(0, 0.2, (10, 4))):
            box = np.abs([0, 0, 1, 1] - cut) * (photo.size * 2)
            photo.crop(tuple(box)).save(folder / f"{path.stem}_{number}.jpg")


def compared(home: Path, version: str, code: Path) -> Iterator[Row]:
    run = "run", "--images", "birds", "--out", version, "--concepts"
    yield "first run", version, *timed(home, code, f"{version} cache", *run, "birds.json")
    yield "concept dropped", version, *timed(home, code, f"{version} cache", *run, "fewer.json")
    for _ in range(3):
        photo = min(home.glob("birds/*/*"))
        yield "predict one", version, *timed(home, code, "unused", "predict", version, photo)


def ours_alone(home: Path, code: Path) -> Iterator[Row]:
    sheet = pd.read_csv(home / "now" / "to_check.csv")
    planted = [
        c in CONCEPTS[name.split("/")[0]][-3:] for name, c in sheet[["image", "concept"]].to_numpy()
    ]
    sheet.assign(present=np.where(planted, "no", "yes")).to_csv(home / "answers.csv", index=False)
    run = "run", "--images", "birds", "--out", "now", "--concepts", "fewer.json"
    yield "answers added", "now", *timed(home, code, "now cache", *run, "--checked", "answers.csv")

    ten_times(home)
    run = "run", "--images", "many", "--out", "large", "--concepts", "birds.json"
    yield "ten times the photos", "now", *timed(home, code, "large cache", *run)
    photos = sorted(home.glob("many/*/*"))[:1000]
    yield "predict 1000", "now", *timed(home, code, "unused", "predict", "now", *photos, "--json")
    encode = getattr(Classifier(home / "now").model.encoder, "patches")  # noqa: B009
    batches: list[list[Image.Image]] = [[*map(read_photo, own)] for own in chunks(photos[:208], 8)]
    encode(batches.pop())
    start = time.perf_counter()
    for batch in batches:
        encode(batch)
    yield "encode 1000", "now", 5 * (time.perf_counter() - start), None


def main(data: Path, release: Path) -> None:
    ours, rows = Path(__file__).parents[2], []
    with tempfile.TemporaryDirectory() as folder:
        write_birds(data, home := Path(folder))
        fewer = {name: own[1:] if own[0] == "red head" else own for name, own in CONCEPTS.items()}
        (home / "fewer.json").write_text(json.dumps(fewer))
        for part in (
            compared(home, "now", ours),
            compared(home, "0.1.0", release),
            ours_alone(home, ours),
        ):
            for row in part:
                print(*row, flush=True)
                rows.append(row)
                table = pd.DataFrame(rows, columns=["task", "version", "seconds", "gigabytes"])
                write_table(table, TABLES / "speed.csv")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
