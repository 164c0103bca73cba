import pytest
import torch

from ulcbm_lib.app import estimate
from ulcbm_lib.method.probcbm.baselines import CBM
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.pretrained.clip import Clip
from ulcbm_lib.pretrained.dino import Dino
from ulcbm_lib.run import inputs
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.preflight import load_datasets
from ulcbm_lib.run.profile import load_settings

FEW = {"train_per_class": 2, "test_per_class": 1}
GROUNDING = estimate.OTHER_GROUNDING / 4  # at 384 px


@pytest.fixture
def operations(tmp_path, monkeypatch):
    """What the estimate of a run into tmp_path/run counts."""
    counted, out = [], tmp_path / "run"
    monkeypatch.setattr(estimate, "_seconds", lambda operations, _: counted.append(operations) or 0)

    def count(changes):
        settings = load_settings("demo", changes)
        estimate.whole_run(settings, load_datasets(settings, None, out), None, out)
        return counted.pop()

    return count


def scenes(paper, out):
    changes = {"datasets": "scenes", "papers": paper, "subset.scenes": FEW}
    settings = load_settings("demo", changes)
    return changes, settings, load_datasets(settings, None, out)[0].train.pictures


def test_embeddings_in_the_cache_are_not_counted(operations, tmp_path, monkeypatch):
    monkeypatch.setattr(Clip, "images", lambda _, images: torch.ones(len(images), 2))
    changes, settings, train = scenes("ulcbm", tmp_path / "run")
    assert operations(changes) == 12 * GROUNDING + 18 * estimate.ENCODING["open_clip"]
    inputs.encoder(settings).images(train)
    assert operations(changes) == 12 * GROUNDING + 6 * estimate.ENCODING["open_clip"]


def test_images_that_located_has_seen_are_not_counted(operations, tmp_path, monkeypatch):
    monkeypatch.setattr(Dino, "patches", lambda _, images: torch.ones(len(images), 2))
    changes, settings, train = scenes("located", tmp_path / "run")
    assert operations(changes) == 12 * GROUNDING + 2 * 18 * estimate.OTHER_ENCODING
    inputs.sight(settings).patches.prepare(train)
    assert operations(changes) == 2 * 6 * estimate.OTHER_ENCODING


def test_a_stored_model_is_counted_only_if_its_recipe_has_changed(operations, tmp_path):
    changes = {"datasets": "digits", "subset.digits": FEW, "probcbm.digits.epochs": 1}
    other = changes | {"probcbm.digits.learning_rate": 0.123}
    before = operations(changes)
    run = Run("06_uncertainty", "demo", "digits", None, str(tmp_path / "run"), changes)
    run.workbench().train(CBM, 0, train_model, augment)
    assert before - operations(changes) == 24 * estimate.TRUNK[None]
    assert operations(other) == before
