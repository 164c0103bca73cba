"""python -m tools.own.speed DATA: time the commands on a user's folder, with an empty cache."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tools.own.birds import CONCEPTS, TABLES, write_birds
from ulcbm_lib.store.files import read_table, write_table
from ulcbm_lib.store.paths import PREDICTIONS

Row = tuple[str, float, float | None]  # the task, seconds and gigabytes
ROUNDING = 0.02  # by which a probability from Ray's workers may differ
EXPORTED = """import sys, numpy, onnxruntime, PIL.Image
pixels = numpy.array(PIL.Image.open(sys.argv[1]))
onnxruntime.InferenceSession("birds.onnx").run(None, {"pixels": pixels})"""
# A process's record of memory starts at its parent's size, so a small parent starts each command.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def timed(home: Path, cache: str, *arguments: object) -> tuple[float, float]:
    """The seconds that Python takes with these arguments, and the most memory that it holds."""
    environment = os.environ | {"ULCBM_CACHE": str(home / cache)}
    command = [sys.executable, "-c", MEASURE, *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(command, cwd=home, env=environment).split()
    return float(seconds), int(kilobytes) * 1024 / 10**9


def commands(home: Path) -> Iterator[Row]:
    ulcbm = ("-m", "ulcbm_lib")
    photo = min(home.glob("birds/*/*"))
    run = *ulcbm, "run", "--images", "birds", "--out"
    yield "first run", *timed(home, "cache", *run, "run", "--concepts", "birds.json")
    shutil.copytree(home / "run", home / "first")
    yield "concept dropped", *timed(home, "cache", *run, "run", "--concepts", "fewer.json")
    yield "no concepts", *timed(home, "other", *run, "bare", "--set", "concepts.source=none")
    yield "language model", *timed(home, "third", *run, "asked")
    on_ray = "--set", "engine=ray", "--set", "ray.workers=2"
    yield "ray", *timed(home, "fourth", *run, "ray", "--concepts", "birds.json", *on_ray)
    local, spread = (read_table(home / out / "own" / PREDICTIONS) for out in ("first", "ray"))
    pd.testing.assert_frame_equal(local, spread, atol=ROUNDING)
    timed(home, "cache", *ulcbm, "export", "run", "birds.onnx")
    for _ in range(3):
        yield "predict one", *timed(home, "cache", *ulcbm, "predict", "run", photo)
        yield "exported one", *timed(home, "cache", "-c", EXPORTED, photo)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_birds(Path(sys.argv[1]), home := Path(folder))
        fewer = {k: pool[1:] if pool[0] == "red head" else pool for k, pool in CONCEPTS.items()}
        (home / "fewer.json").write_text(json.dumps(fewer))
        table = pd.DataFrame(commands(home), columns=["task", "seconds", "gigabytes"])
        write_table(table, TABLES / "speed.csv")
