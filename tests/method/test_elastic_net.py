import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cross_entropy

from ulcbm_lib.method.bottleneck import Linear, Scaler
from ulcbm_lib.method.elastic_net import elastic_net


def test_the_solver_reaches_scikit_learns_objective(task):
    examples, penalty = task[0], 0.03
    inputs, classes = Scaler.of(examples.embeddings)(examples.embeddings), examples.classes

    def objective(layer):
        net = 0.99 * layer.weight.abs().sum() + 0.005 * layer.weight.square().sum()
        return float(cross_entropy(layer(inputs), classes) + penalty * net)

    peer = LogisticRegression(
        l1_ratio=0.99, solver="saga", tol=1e-5, max_iter=9999, random_state=0
    ).fit(inputs, classes, sample_weight=1 / (300 * penalty))
    expected = Linear(torch.tensor(peer.coef_).float(), torch.tensor(peer.intercept_).float())
    start = Linear(torch.zeros(4, 24), torch.zeros(4))
    found = elastic_net(inputs, classes, start, 0.99 * penalty, 0.01 * penalty)
    assert objective(found) == pytest.approx(objective(expected), rel=0.001)


def test_a_noisy_copy_of_the_deciding_input_gets_no_weight():
    generator = torch.Generator().manual_seed(0)
    classes = torch.arange(600) % 3
    exact = torch.eye(3)[classes]
    copies = exact.repeat(1, 10) + 0.05 * torch.randn(600, 30, generator=generator)
    inputs = torch.cat([exact, copies], dim=1)
    start = Linear(torch.zeros(3, 33), torch.zeros(3))
    layer = elastic_net(Scaler.of(inputs)(inputs), classes, start, l1=0.2, l2=0)
    assert layer.weight.nonzero().tolist() == [[0, 0], [1, 1], [2, 2]]


def test_a_sampled_hessian_leads_to_the_same_layer(monkeypatch):
    inputs = torch.randn(5000, 12, generator=torch.Generator().manual_seed(0))
    classes, start = inputs[:, :4].argmax(dim=1), Linear(torch.zeros(4, 12), torch.zeros(4))
    sampled = elastic_net(inputs, classes, start, 0.02, 0.002).weight
    monkeypatch.setitem(elastic_net.__wrapped__.__globals__, "SAMPLE", 5000)
    exact = elastic_net(inputs, classes, start, 0.02, 0.002).weight
    assert torch.equal(sampled != 0, exact != 0)
    torch.testing.assert_close(sampled, exact, atol=0.03, rtol=0)
