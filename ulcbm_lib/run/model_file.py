"""Storing the model that `ulcbm predict` reads, with its predictions on the test images."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.files import write_table, write_tensors
from ulcbm_lib.places import MODEL, PREDICTIONS
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.study.self_check import prob_answers


def store(run: Run, model: Any, concepts: list[str], tested: Tensor, set_threshold: float) -> None:
    """`tested` holds the class probabilities. One file holds all that predicting needs."""
    encoder = run.encoder.model
    names = run.dataset.class_names
    test = run.dataset.test
    about = {
        "concepts": concepts,
        "class_names": list(names),
        "set_threshold": set_threshold,
        "sizes": asdict(model.sizes),
        "encoder": run.settings.encoder.model_dump() | {"model": encoder.weights.pinned},
        "revision": encoder.weights.revision,
        "config": encoder.config,
        "precision": "float32" if encoder.dtype == torch.float32 else "auto",
    }
    check = prob_answers(model)
    text = torch.tensor(list(json.dumps(about).encode()), dtype=torch.uint8)
    write_tensors(run.folder / MODEL, {**model.state_dict(), "about": text, "self_check": check})
    predictions = {
        "image": [picture.name for picture in test.pictures],
        "class": [names[label] for label in test.classes],
        "predicted": [names[label] for label in tested.argmax(dim=1)],
        "probability": tested.amax(dim=1).numpy(),
    }
    write_table(pd.DataFrame(predictions), run.folder / PREDICTIONS)
