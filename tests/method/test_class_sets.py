import pytest
import torch

from ulcbm_lib.method.class_sets import class_sets, class_threshold, score_class_sets


def predictions(count, sharpness, generator):
    """A model that is too sure of itself, so that its own probabilities would undercover."""
    logits = sharpness * torch.randn(count, 8, generator=generator)
    classes = logits.softmax(dim=1).multinomial(1, generator=generator)[:, 0]
    return (3 * logits).softmax(dim=1), classes


@pytest.mark.parametrize(("calibration", "coverage"), [(9, 0.9), (19, 0.9), (49, 0.8)])
def test_coverage_is_as_asked_by_simulation(calibration, coverage):
    generator, covered = torch.Generator().manual_seed(0), []
    for _ in range(1500):
        threshold = class_threshold(*predictions(calibration, 1, generator), coverage)
        probabilities, classes = predictions(50, 1, generator)
        covered.append(class_sets(probabilities, threshold)[torch.arange(50), classes])
    assert float(torch.cat(covered).double().mean()) == pytest.approx(coverage, abs=0.008)


def test_a_model_that_is_right_often_enough_gets_its_predicted_class_alone():
    generator = torch.Generator().manual_seed(0)
    found = score_class_sets(*predictions(2000, 30, generator), 0.9, generator)
    assert found["set_size"] == 1
    assert found["coverage"] == found["accuracy"] > 0.93


def test_a_set_holds_the_predicted_class_however_unsure():
    assert class_sets(torch.tensor([[0.3, 0.4, 0.3]]), 0.9).tolist() == [[False, True, False]]


def test_too_few_images_give_every_class():
    probabilities, classes = predictions(8, 30, torch.Generator().manual_seed(0))
    assert class_sets(probabilities, class_threshold(probabilities, classes, 0.9)).all()


def test_the_scored_half_does_not_calibrate():
    generator = torch.Generator().manual_seed(0)
    found = [score_class_sets(*predictions(40, 1, generator), 0.9, generator) for _ in range(50)]
    assert min(one["coverage"] for one in found) < 0.85
