"""ProbCBM and its baselines as formats 1 to 4 stored them: their files, and their layers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from ulcbm_lib.method.probcbm.base import ConceptModel
from ulcbm_lib.method.probcbm.baselines import AlwaysDropout
from ulcbm_lib.method.probcbm.embedding import Head

FORMAT_3_KEYS = {
    "probcbm": "98723852a17f33f7c45c1a3eb20252f1",
    "probcbm-deterministic": "c4801ec5c82698a4336e89a9f5001ebf",
    "cbm": "b47b3f490df25be42e720de92eca7db1",
    "cbm-mc-dropout": "cfc3d93509b703cf2cf76892099e190c",
    "cem": "f29f53c4b58d911bbb154957023eeea5",
}
FORMAT_4_KEYS = {
    "probcbm": "78109aa83646e871156276744fb6725d",
    "probcbm-deterministic": "d61bb67ba15ec6b0156df073f7878d2c",
    "cbm": "f63690c6dd0941f4436cdb46ec90429e",
    "cbm-mc-dropout": "4f59370fbfb5900a038e9eb42b864bb0",
    "cem": "901a11756b930f3f5c5995b6bfc86084",
}
CODE_KEYS = {3: FORMAT_3_KEYS, 4: FORMAT_4_KEYS}  # of each model's code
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


def rebuild(model: Any, blocks: Sequence[nn.Module], stored_format: int) -> None:
    """Give a new model the layers and the stages that its stored twin had."""
    if model.name.startswith("cbm"):  # whose class layer had no factor
        nn.init.ones_(model.classifier.factor)
    if stored_format == 4:
        return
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
