"""A stored CBM, whose class layer has a factor, still opens. Never change the sample."""

from pathlib import Path

import pytest

from ulcbm_lib.method.probcbm.baselines import CBM
from ulcbm_lib.method.probcbm.readings import Predictions, encode
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.store.files import read_table


def test_the_stored_cbm_predicts_as_it_did_and_does_not_train(open_sample):
    open_sample("format_5/probcbm", 0)
    trainer = Run("06_uncertainty", "settings.yaml", "digits", None, ".", {}).trainer()
    model = trainer.train(CBM, 0, train_model, augment)
    assert not Path("cache", "trained").exists()
    right = Predictions.of(model, encode(model, trainer.test_pixels)).class_right(
        trainer.test_classes
    )
    stored = read_table(Path("figures/prediction_accuracy.csv")).set_index("method")
    assert right.mean() == pytest.approx(stored.loc["cbm", "class_accuracy"], abs=0.05)
