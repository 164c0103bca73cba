"""Time each step against its peer, and against ten times the images.

    python -m tools.benchmark DATA [--into figures]

It needs `pip install ".[benchmark]"` and an idle machine. The images are a part of CUB, and the
encoder is SigLIP, whose peer is transformers' own.
"""

import argparse
from pathlib import Path

import pandas as pd
import torch

from tools.benchmark import peers, plots
from tools.benchmark.ours import Workload, scaling
from ulcbm_lib.plots.style import caption
from ulcbm_lib.run.captions import captions
from ulcbm_lib.run.figures import write_figure
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.store.files import write_table

CHANGES = {
    "trials": 3,
    "augmentation.max_images": None,
    "baselines.compare": "none",
    "baselines.labo_candidates": 1,
    "subset.cub": {"train_per_class": 15, "test_per_class": 1, "detector_size": 384},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="the folder that holds CUB")
parser.add_argument("--into", type=Path, default=Path("figures"), help="for the two tables")
arguments = parser.parse_args()
run = Run("04_augmentation", "siglip", "cub", arguments.data, "runs/benchmark", CHANGES)
work = Workload(run)
precision = str(run.encoder.model.dtype).removeprefix("torch.")
machine = f"{run.device.type}, {torch.get_num_threads()} threads, {precision}"
tables = {"scaling": pd.DataFrame(scaling(work))}  # first, so that no peer is in memory yet
tables["speed"] = pd.DataFrame(peers.races(work)).assign(machine=machine)
for name, rows in tables.items():
    table = rows.assign(dataset="cub", **captions(run))
    write_table(table[["dataset", *table.columns.drop("dataset")]], arguments.into / f"{name}.csv")
    figure = getattr(plots, name)(table)
    write_figure(caption(figure, table.assign(dataset=run.spec.title)), arguments.into / name)
