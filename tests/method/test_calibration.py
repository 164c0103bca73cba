import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.calibration import calibrate, images_needed, lowest_of
from ulcbm_lib.method.losses import LossCurves, Pools, loss_curves

ALPHA = {"dis": 0.7, "cov": 0.2, "div": 0.2}


def random_curves(seed, images=40, sizes=(6, 8, 7)):
    generator = torch.Generator().manual_seed(seed)
    texts = normalize(torch.randn(sum(sizes), 6, generator=generator))
    pools = Pools.of(texts, [part.tolist() for part in torch.arange(sum(sizes)).split(sizes)])
    embeddings = normalize(torch.randn(images, 6, generator=generator))
    scores = (torch.rand(images, max(sizes), generator=generator) * 50).ceil() / 5000  # with ties
    return loss_curves(scores, embeddings, torch.arange(images) % len(sizes), pools)


def missed(scores):
    """One concept an image, and the loss 1 if it is dropped."""
    loss = torch.tensor([1.0, 0], dtype=torch.double).expand(len(scores), 2)
    return LossCurves(scores[:, None], {"cov": loss})


@pytest.mark.parametrize("div", [0.2, 0.001])
def test_losses_calibrated_apart_give_the_calibration_of_all(div):
    curves, alpha = random_curves(0), ALPHA | {"div": div}
    apart = lowest_of([calibrate(curves, {name: level}) for name, level in alpha.items()])
    assert vars(apart) == vars(calibrate(curves, alpha))
    assert apart.feasible == (div == 0.2)


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_equals_brute_force(seed):
    curves = random_curves(seed)
    observed = curves.scores[curves.scores >= 0].unique().tolist()
    expected = {
        name: max(t for t in observed if curves.at(t)[name].mean() <= level - (1 - level) / 40)
        for name, level in ALPHA.items()
    }
    calibration = calibrate(curves, ALPHA)
    assert calibration.thresholds == expected
    assert calibration.threshold == expected[calibration.binding] == min(expected.values())
    assert calibration.lambda_hat == 1 - min(expected.values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ALPHA)
def test_the_threshold_equals_mapies(seed, name):
    # MAPIE's comparison is strict in some releases. These risks never equal their budget.
    from mapie.risk_control.methods import find_best_predict_param, get_r_hat_plus

    curves = random_curves(seed)
    grid = np.array([*curves.scores[curves.scores >= 0].unique().tolist(), 1])
    risks = np.stack([curves.at(t)[name].numpy() for t in grid], axis=1)
    _, bound = get_r_hat_plus(risks, grid, "crc", None, None, None)
    [expected] = find_best_predict_param(grid, bound, np.array([ALPHA[name]]))
    assert calibrate(curves, {name: ALPHA[name]}).threshold == expected


def test_theorem_1_on_a_generator_of_known_risk():
    # Scores are uniform, so the true risk of a threshold is the threshold. With 10 images and the
    # level 0.2 its mean is 2/11. Without the finite-sample term it is 3/11, 30 errors too high.
    draws = torch.rand(3000, 10, generator=torch.Generator().manual_seed(0))
    risks = np.array([calibrate(missed(scores), {"cov": 0.2}).threshold for scores in draws])
    assert risks.mean() <= 0.2
    assert risks.mean() == pytest.approx(2 / 11, abs=4 * risks.std() / len(risks) ** 0.5)


def test_a_risk_equal_to_its_budget_passes():
    scores = torch.arange(1, 10, dtype=torch.double) / 10  # the budget is 0.2 - 0.8/9 = 1/9
    assert calibrate(missed(scores), {"cov": 0.2}).threshold == 0.2


def test_a_tiny_threshold_keeps_the_score_that_set_it():
    curves = missed(torch.full((9,), 1e-20))
    assert curves.set_sizes(calibrate(curves, {"cov": 0.2}).threshold).tolist() == [1] * 9


def test_an_infeasible_level_names_the_lowest_that_can_be_met():
    curves = random_curves(0, sizes=(4,) * 10)
    calibration = calibrate(curves, {"dis_printed": 0.7})
    lowest = calibration.lowest_levels["dis_printed"]
    assert not calibration.feasible
    assert calibrate(curves, {"dis_printed": lowest + 1e-9}).feasible
    assert not calibrate(curves, {"dis_printed": lowest - 1e-6}).feasible
    with pytest.raises(InputError, match=r"alpha\.dis to 0\.8.*the lowest that can be met"):
        calibration.require()


def test_too_few_images_are_counted():
    assert images_needed(0.05) == 19
    assert calibrate(missed(torch.ones(19)), {"cov": 0.05}).feasible
    assert "at least 19" in calibrate(missed(torch.ones(18)), {"cov": 0.05}).problem


def test_a_pool_of_one_concept_is_infeasible():
    assert "two concepts" in calibrate(random_curves(0, sizes=(1, 5, 5)), {"div": 0.9}).problem


def test_numpy_arrays_give_the_same_threshold():
    curves = random_curves(0)
    plain = LossCurves(curves.scores.numpy(), {"mine": curves.losses["div"].tolist()})
    assert calibrate(plain, {"mine": 0.2}).threshold == calibrate(curves, {"div": 0.2}).threshold


@pytest.mark.parametrize(
    ("scores", "loss", "message"),
    [
        ([0.1, 0.9], [1, 0.5, 0], "must fall"),
        ([2.0, -3.0], [1, 0.5, 0], "be 0 or more"),
        ([0.9, 0.1], [0.5, 0], "one column more"),
        ([0.9, 0.1], [0, 0.5, 1], "rises"),
        ([0.9, 0.1], [3, 2, 1], "leaves"),
        ([0.9, 0.1], [1, np.nan, 0], "rises"),
    ],
)
def test_curves_that_would_void_the_theorem_are_refused(scores, loss, message):
    with pytest.raises(InputError, match=message):
        LossCurves([scores], {"mine": [loss]})
