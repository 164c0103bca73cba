import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import binary_cross_entropy

from ulcbm_lib.method.probcbm.base import reveal
from ulcbm_lib.method.probcbm.baselines import DeterministicProbCBM, without_sampling
from ulcbm_lib.method.probcbm.model import ProbCBM, kl_to_standard_normal

CODE = torch.randn(3, 4, 2, 6, generator=torch.Generator().manual_seed(1))
LABELS = torch.tensor([[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 0, 0]]).bool()


@pytest.fixture
def model(build):
    return build(ProbCBM).requires_grad_(False)


def test_the_kl_term_is_torchs():
    each = kl_divergence(Normal(CODE[:, :, 0], CODE[:, :, 1].exp().sqrt()), Normal(0, 1))
    assert kl_to_standard_normal(CODE) == pytest.approx(float(each.sum(dim=-1).mean()))


def test_a_point_on_an_anchor_speaks_for_it(model):
    absent, present = model.anchors()
    code = torch.stack([torch.where(LABELS[..., None], present, absent), CODE[:, :, 1]], dim=2)
    assert torch.equal(without_sampling(model).concept_probabilities(code) > 0.5, LABELS)


def test_the_loss_is_of_the_mean_probability(model):
    model.sample = lambda code, fresh=False: ProbCBM.sample(model, code)
    expected = binary_cross_entropy(model.concept_probabilities(CODE), LABELS.float())
    expected += 5e-5 * kl_to_standard_normal(CODE)
    assert model.concept_loss(CODE, LABELS, None) == pytest.approx(float(expected), rel=1e-5)


def test_class_probabilities_follow_equation_5(model):
    head, expected = model.classifier, []
    for z in model.sample(CODE)[0]:
        distance = (head.project(z.flatten()) - head.anchors).square().mean(dim=1).sqrt()
        expected.append((-head.d * distance).softmax(dim=0))
    found = model.class_log_probabilities(CODE)[0].exp()
    assert torch.allclose(found, torch.stack(expected).mean(dim=0), atol=1e-5)


def test_class_uncertainty_is_that_of_many_samples(model):
    model.noise = torch.randn(40_000, 4, 6)
    for samples, uncertainty in zip(model.sample(CODE), model.class_uncertainty(CODE), strict=True):
        covariance = model.classifier.project(samples.flatten(1)).T.cov()
        assert uncertainty == pytest.approx(float(covariance.det() ** (1 / 5)), rel=0.02)


@pytest.mark.parametrize("rank_deficient", [False, True])
def test_corrections_never_raise_class_uncertainty(model, rank_deficient):
    if rank_deficient:
        model.classifier.project.weight[0, 12:] = 0  # singular once two concepts are corrected
    steps = [torch.where(torch.arange(4) < count, LABELS.long(), -1) for count in range(5)]
    curve = torch.stack([model.class_uncertainty(CODE, known) for known in steps])
    assert curve.isfinite().all()
    assert (curve.diff(dim=0) < 0).all()
    assert curve[-1].max() < 1e-12


def test_with_all_corrected_the_image_does_not_matter(model):
    first, second = (model.class_log_probabilities(c, LABELS.long()) for c in (CODE, -CODE))
    assert torch.equal(first, second)
    assert not torch.equal(first[0], first[1])


def test_algorithm_1_tosses_a_coin_for_each_concept_and_sample(model):
    seen = []
    model.classifier.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.class_loss(CODE, LABELS, torch.zeros(3).long(), p_replace=0.5)
    replaced = (seen[0] == model.anchors()[LABELS.long(), torch.arange(4)][:, None]).all(dim=-1)
    assert 0.3 < replaced.float().mean() < 0.7
    assert (replaced.any(dim=1) != replaced.all(dim=1)).any()
    assert (replaced.any(dim=2) != replaced.all(dim=2)).any()
    assert (reveal(LABELS, 0) == -1).all()


def test_the_deterministic_model_ignores_the_variance(build):
    model, wide = build(DeterministicProbCBM), CODE + torch.tensor([0, 3.0])[:, None]
    assert torch.equal(model.class_uncertainty(CODE), model.class_uncertainty(wide))
