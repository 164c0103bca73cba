"""Label-free CBM on all of CUB, as `notebooks/appendix/label_free.ipynb` trains it on the birds.

python -m tools.label_free [DATA]
"""

import sys
from pathlib import Path

from ulcbm_lib import bench
from ulcbm_lib.method.label_free import label_free_scores
from ulcbm_lib.store.files import write_table

if __name__ == "__main__":
    cub = bench.load("cub", *sys.argv[1:])
    table = bench.score(cub, {"label-free-cbm": label_free_scores(cub)}, baselines=False)
    path = Path(__file__).parents[1] / "figures" / "bench" / "label_free.csv"
    write_table(table.drop(columns="rival").assign(dataset="cub"), path)
