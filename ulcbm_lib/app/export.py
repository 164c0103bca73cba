"""`ulcbm export`: the encoder and a `located` model as one ONNX file."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ulcbm_lib.app.classifier import Classifier
from ulcbm_lib.app.models import LocatedModel
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.novelty import summary_of
from ulcbm_lib.pretrained.dino import GRID, SAMPLES, patches_of
from ulcbm_lib.pretrained.stored import dino_of
from ulcbm_lib.store.files import write_bytes


class ExportedModel(nn.Module):
    """Only the resizing is its own, since `predict` leaves that to Pillow."""

    def __init__(self, stored: LocatedModel) -> None:
        super().__init__()
        self.network = dino_of(stored.about | {"precision": "float32"}, "cpu").network
        self.model = stored.model
        self.novelty = stored.novelty

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[height, width, 3], in bytes"""
        image = pixels.permute(2, 0, 1)[None].float()
        side = GRID * self.network.config.patch_size
        smooth = F.interpolate(image, (side, side), mode="bicubic", antialias=True)
        centres = 2 * torch.arange(GRID * SAMPLES) + 1
        rows, columns = (centres * size // (2 * GRID * SAMPLES) for size in pixels.shape[:2])
        stretched = smooth.round().clamp(0, 255).permute(0, 2, 3, 1) / 255
        patches = patches_of(self.network, stretched, pixels[rows][:, columns][None] / 255)
        classes, concepts = self.model(patches)
        return classes[0], concepts[0], self.novelty.flags(summary_of(patches))[0]


def export(run: Path, file: Path) -> None:
    if not find_spec("onnxscript"):
        raise InputError("Exporting needs two more packages. Run pip install onnx onnxscript.")
    if file.exists():
        raise InputError(f"{file} exists. Move it, or choose another name.")
    classifier = Classifier(run)
    exported = ExportedModel(classifier.located("export")).eval()
    size = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program: Any = torch.onnx.export(
            exported,
            (torch.zeros(300, 400, 3, dtype=torch.uint8),),
            input_names=["pixels"],
            output_names=["classes", "concepts", "unfamiliar"],
            dynamic_shapes=({0: size, 1: size},),
            verbose=False,
        )
    for node in program.model.graph.all_nodes():  # which would name this machine's files
        node.metadata_props.clear()
    names = {"classes": classifier.class_names, "concepts": classifier.concepts}
    program.model.metadata_props.update({key: json.dumps(listed) for key, listed in names.items()})
    write_bytes(file, program.model_proto.SerializeToString())
