"""ProbCBM and its baselines as formats 1 to 3 stored them: their files, and their layers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.method.probcbm.baselines import AlwaysDropout
from ulcbm_lib.method.probcbm.embedding import Head

FORMAT_3_KEYS = {  # of each model's code
    "probcbm": "98723852a17f33f7c45c1a3eb20252f1",
    "probcbm-deterministic": "c4801ec5c82698a4336e89a9f5001ebf",
    "cbm": "b47b3f490df25be42e720de92eca7db1",
    "cbm-mc-dropout": "cfc3d93509b703cf2cf76892099e190c",
    "cem": "f29f53c4b58d911bbb154957023eeea5",
}
ATTENTION_WIDTH = 8


def of_formats_1_and_2(folder: Path, method: str, trial: int) -> dict[str, Path]:
    """Each stage's file, whose key today's code cannot make.

    All methods of a trial shared a key, and no other notebook trained `probcbm-deterministic`.
    """
    files = {}
    for stage in "concepts", "classes":
        marks = folder.glob(f"probcbm-deterministic-{trial}-{stage}-{'?' * 12}.safetensors")
        if newest := max(marks, key=lambda path: path.stat().st_mtime, default=None):
            files[stage] = newest.with_name(newest.name.replace("probcbm-deterministic", method))
    return files


def rebuild(model: Any, blocks: Sequence[nn.Module]) -> None:
    """Give a new model the layers and the stages that its stored twin had."""
    blocks = [nn.Identity(), *blocks] if len(blocks) == 1 else blocks
    if model.name == "cbm-mc-dropout":
        blocks = [layer for block in blocks for layer in (block, AlwaysDropout())]
        model.shared = 1
    model.trunk = nn.Sequential(*blocks)
    if model.name.startswith("probcbm"):
        for name in "mean", "log_variance":
            sizes = model.sizes.concepts, model.sizes.concept_dim, ATTENTION_WIDTH
            model.embed.add_module(name, Head(*sizes))
    if model.name == "cem":  # it had one stage, of the usual length
        model.length = 1
        vars(model)["trains"] = partial(ConceptModel.trains, model)
