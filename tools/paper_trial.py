"""Take the profile `paper` through its notebooks on a few images, to find its bugs on a CPU.

    python -m tools.paper_trial DATA [--set KEY=VALUE]...

Grounding DINO has its real architecture with random weights, and AwA2 is a few generated pictures
in its publisher's layout. The results mean nothing, and go to runs/paper-trial.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from ulcbm_lib.commands.cli import main
from ulcbm_lib.data import awa2, scenes
from ulcbm_lib.pretrained import grounding_dino

FEW = {"classes": 2, "train_per_class": 8, "test_per_class": 2}
SHORT = {"epochs": 2, "class_epochs": 1, "samples": 3}
CHANGES = {
    **{
        f"subset.{name}": FEW | {"detector_size": 224}
        for name in ("cifar10", "cifar100", "cub", "scenes")
    },
    "subset.digits": {"train_per_class": 3, "test_per_class": 2},
    "alpha": {"dis": 0.8, "cov": 0.4, "div": 0.5},  # for 3 calibration images
    "trials": 2,
    "training.steps": 20,
    "baselines.labo_candidates": 20,
    "probcbm": {
        "trials": 1,
        "digits": SHORT,
        **dict.fromkeys(("cub", "awa2"), SHORT | {"frozen_epochs": 1}),
    },
}


def write_random_dino(path: Path) -> None:
    """Swin-B, in the form of the published file."""
    torch.manual_seed(0)
    weights = grounding_dino.build("swin-b").state_dict()
    weights["transformer.decoder.norm.weight"] *= 0.02  # or every score saturates
    weights["label_enc.weight"] = torch.zeros(1)
    torch.save({"model": {f"module.{key}": value for key, value in weights.items()}}, path)


def write_awa2(folder: Path) -> None:
    names = ["beach", "night"]
    predicates = " ".join(awa2.GROUPS.values()).split()
    for name in names:
        (folder / "JPEGImages" / name).mkdir(parents=True)
        for number in range(10):
            scenes.draw(f"train/{name}/{number}").save(folder / f"JPEGImages/{name}/{number}.jpg")
    for file, lines in ("classes", names), ("predicates", predicates):
        text = "".join(f"{number}\t{line}\n" for number, line in enumerate(lines, start=1))
        (folder / f"{file}.txt").write_text(text, encoding="utf-8")
    matrix = np.random.default_rng(0).integers(2, size=(len(names), len(predicates)))
    np.savetxt(folder / "predicate-matrix-binary.txt", matrix, fmt="%d")


def trial() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of CIFAR, CUB and MNIST")
    given, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        data = Path(temporary)
        for source in given.data.resolve().iterdir():
            if source.name != "awa2":
                (data / source.name).symlink_to(source)
        write_awa2(data / awa2.FOLDER)
        write_random_dino(data / grounding_dino.FILES["swin-b"])
        os.environ["ULCBM_CACHE"] = str(data / "cache")
        changes = [f"--set={k}={v}" for k, v in (CHANGES | {"detector.model": data}).items()]
        return main(["run", "paper", f"--data={data}", "--out=runs/paper-trial", *changes, *others])


if __name__ == "__main__":
    sys.exit(trial())
