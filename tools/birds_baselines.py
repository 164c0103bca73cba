"""Store the results of notebook 05 on the stored birds, against which `bench` measures a lead.

python -m tools.birds_baselines
"""

from ulcbm_lib.data import birds
from ulcbm_lib.run.records import Scored
from ulcbm_lib.run.reference import Reference, baselines_file
from ulcbm_lib.store.files import write_tensors
from ulcbm_lib.store.layers import json_tensor

if __name__ == "__main__":
    scored = Scored.of(Reference("birds", None).train_baselines())
    tensors = {"rows": json_tensor(scored.rows), "resampled": scored.resampled}
    write_tensors(baselines_file(birds.FILE), tensors)
