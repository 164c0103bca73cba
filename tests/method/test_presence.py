import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.presence import calibrate_presence, false_presence


def checked(images, generator, concepts=6):
    """An image's scores move together, so its rows tell less than as many images would."""
    present = torch.rand(images, concepts, generator=generator) < 0.4
    shared = 2 * torch.randn(images, 1, generator=generator)
    scores = (2 * present + shared + torch.randn(images, concepts, generator=generator)).sigmoid()
    skipped = torch.rand(images, concepts, generator=generator) < 0.3
    return scores, present.long().masked_fill(skipped, -1)


@pytest.mark.parametrize(("images", "alpha"), [(19, 0.05), (40, 0.05), (30, 0.2)])
def test_the_risk_on_new_images_meets_its_level_by_simulation(images, alpha):
    generator, risks = torch.Generator().manual_seed(0), []
    for _ in range(1500):
        threshold = calibrate_presence(*checked(images, generator), alpha).require().threshold
        scores, known = checked(100, generator)
        risks.append(false_presence(scores >= threshold, known).mean())
    assert alpha - 1.2 / (images + 1) < torch.stack(risks).mean() <= alpha


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 999), st.integers(9, 30), st.floats(0.1, 0.9))
def test_the_threshold_is_the_lowest_that_passes_even_with_ties(seed, images, alpha):
    scores, known = checked(images, torch.Generator().manual_seed(seed))
    scores = scores.round(decimals=1)
    threshold = calibrate_presence(scores, known, alpha).require().threshold

    def passes(threshold):
        risk = false_presence(scores >= threshold, known).mean()
        return risk <= alpha - (1 - alpha) / images + 1e-9

    assert passes(threshold)
    assert not any(map(passes, scores[scores < threshold].unique()))


def test_the_loss_by_hand():
    known = torch.tensor([[0, 0, 1, -1], [1, 1, -1, -1], [0, 0, 0, 0]])
    labels = torch.tensor([[1, 0, 1, 1], [1, 0, 1, 1], [1, 0, 0, 0]]).bool()
    assert false_presence(labels, known).tolist() == [0.5, 0, 0.25]


def test_rows_do_not_count_as_images():
    many_rows = checked(18, torch.Generator().manual_seed(0), concepts=100)
    with pytest.raises(InputError, match="at least 19 checked images, and there are 18"):
        calibrate_presence(*many_rows, 0.05).require()


def test_numpy_scores_and_boolean_answers():
    scores, known = checked(40, torch.Generator().manual_seed(0))
    expected = calibrate_presence(scores, known.clamp(min=0), 0.1).threshold
    assert calibrate_presence(scores.double().numpy(), known.numpy() > 0, 0.1).threshold == expected
