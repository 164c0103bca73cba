"""Storing the papers' models for `ulcbm predict`, each with its predictions on the test images."""

import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ulcbm_lib.method.class_sets import class_threshold
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.store.files import write_table, write_tensors
from ulcbm_lib.store.layers import json_tensor, layers_of
from ulcbm_lib.store.paths import MODEL, PREDICTIONS
from ulcbm_lib.store.self_check import probcbm_answers, ulcbm_answers
from ulcbm_lib.tensors import in_batches


def store_ulcbm(run: Run, model: Any, trial: Any, concepts: list[str], test: Any) -> None:
    """A data set of stored numbers has no model to store, since its concepts have no names."""
    from ulcbm_lib.method.correction import Correctable, typical_logits

    if run.stored:
        return
    typical = typical_logits(model.g(trial.examples.embeddings), trial.labels)
    encoder = run.encoder.model
    about = {
        "method": "ulcbm",
        "concepts": concepts,
        "encoder": run.settings.encoder.model_dump() | {"model": encoder.weights.pinned},
        "revision": encoder.weights.revision,
        "config": encoder.config,
        "precision": "float32" if encoder.dtype == torch.float32 else "auto",
    }
    check = ulcbm_answers(Correctable(model, typical))
    tensors = layers_of(model) | {"typical": typical, "self_check": check}
    _store(run, run.folder, tensors, about, model.probabilities(test.embeddings))


def store_probcbm(run: Run, trainer: Any, model: Any, test_codes: Tensor) -> None:
    """The blocks of the trunk that never train are left to its pretrained weights."""
    from ulcbm_lib.method.probcbm.contributions import contributions

    side = trainer.test_pixels.shape[-1]
    about = {
        "method": "probcbm",
        "concepts": list(trainer.names),
        "sizes": asdict(model.sizes),
        "model": trainer.weights and trainer.weights.pinned,
        "revision": trainer.weights and trainer.weights.revision,
        "first_trained": trainer.first_trained,
        "side": side,
        "resized": round(side / trainer.crop),
    }
    on_cpu = copy.deepcopy(model).cpu()
    tensors = on_cpu.state_dict() | {"self_check": probcbm_answers(on_cpu, contributions)}
    tested = in_batches(model, model.class_log_probabilities, test_codes).exp()
    beside_ulcbm = "ulcbm" in run.settings.papers and "ulcbm" in run.spec.papers
    _store(run, run.folder / "probcbm" if beside_ulcbm else run.folder, tensors, about, tested)


def _store(
    run: Run, folder: Path, tensors: dict[str, Tensor], about: dict[str, Any], tested: Tensor
) -> None:
    """New images are not the test images, so all of those can calibrate the class sets."""
    dataset = run.dataset
    names = dataset.class_names
    truth = torch.tensor(dataset.test.classes)
    about["class_names"] = list(names)
    about["set_threshold"] = class_threshold(tested, truth, run.settings.set_coverage)
    if dataset.hashes:  # of a user's photos
        about |= dataset.marks()
    write_tensors(folder / MODEL, tensors | {"about": json_tensor(about)})
    predictions = {
        "image": [picture.name for picture in dataset.test.pictures],
        "class": [names[label] for label in truth],
        "predicted": [names[label] for label in tested.argmax(dim=1)],
        "probability": tested.amax(dim=1).numpy(),
    }
    write_table(pd.DataFrame(predictions), folder / PREDICTIONS)
