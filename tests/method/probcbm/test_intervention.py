import torch

from ulcbm_lib.method.probcbm.intervention import (
    at_random,
    by_uncertainty,
    corrections,
    variance_left,
)
from ulcbm_lib.method.probcbm.model import ProbCBM

GROUPS = torch.tensor([0, 1, 1, 2])


def test_the_group_with_the_most_uncertain_concept_comes_first():
    turn = by_uncertainty(torch.tensor([[0.5, 0.0, 0.6, 0.55], [0.9, 0.1, 0.1, 0.3]]), GROUPS)
    assert turn.tolist() == [[2, 0, 0, 1], [0, 2, 2, 1]]
    labels = torch.tensor([[True, False, True, True]] * 2)
    assert corrections(turn, 1, labels).tolist() == [[-1, 0, 1, -1], [1, -1, -1, -1]]


def test_a_random_order_takes_whole_groups():
    turn = at_random(1, GROUPS, torch.Generator().manual_seed(0))[0]
    assert turn[1] == turn[2]
    assert sorted(turn[[0, 1, 3]].tolist()) == [0, 1, 2]


def test_the_variance_left_is_the_models_own_at_every_step(build, data):
    model, groups, labels = (
        build(ProbCBM).requires_grad_(False),
        torch.tensor([0, 1, 1, 2]),
        data.labels,
    )
    code = model.encode(data.inputs(0, torch.arange(96)))
    turn = by_uncertainty(torch.rand(96, 4), groups)
    each = [model.class_uncertainty(code, corrections(turn, count, labels)) for count in range(4)]
    torch.testing.assert_close(variance_left(model, groups, code, turn), torch.stack(each, dim=1))
