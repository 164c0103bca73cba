import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cross_entropy

from ulcbm_lib.method.bottleneck import Linear, Scaler, train_concept_layer
from ulcbm_lib.method.metrics import accuracy
from ulcbm_lib.method.sparsity import elastic_net, nec, sparse_bottlenecks


def test_the_solver_reaches_scikit_learns_objective(task):
    examples, penalty = task[0], 0.03
    inputs, classes = Scaler.of(examples.embeddings)(examples.embeddings), examples.classes

    def objective(layer):
        net = 0.99 * layer.weight.abs().sum() + 0.005 * layer.weight.square().sum()
        return float(cross_entropy(layer(inputs), classes) + penalty * net)

    peer = LogisticRegression(
        C=1 / (300 * penalty), l1_ratio=0.99, solver="saga", tol=1e-5, max_iter=9999, random_state=0
    ).fit(inputs, classes)
    expected = Linear(torch.tensor(peer.coef_).float(), torch.tensor(peer.intercept_).float())
    found = elastic_net(inputs, classes, Linear(torch.zeros(4, 24), torch.zeros(4)), penalty)
    assert objective(found) == pytest.approx(objective(expected), rel=0.005)


def test_layers_have_exactly_the_wanted_count(task, schedule):
    examples, _ = task
    models = sparse_bottlenecks(Linear(torch.eye(24), torch.zeros(24)), examples, [1, 3, 6])
    assert [nec(model.h.weight) for model in models.values()] == [1, 3, 6]


def test_the_path_finds_the_deciding_concepts_first(task, schedule):
    examples, labels = task
    model = sparse_bottlenecks(train_concept_layer(examples, labels, schedule), examples, [2])[2]
    assert model.h.weight.any(dim=0).nonzero().flatten().tolist() == [0, 1]
    assert accuracy(model, examples) > 0.97


def test_a_count_beyond_the_concepts_gives_the_densest_layer(task):
    examples, _ = task
    model = sparse_bottlenecks(Linear(torch.eye(24)[:3], torch.zeros(3)), examples, [25])[25]
    assert 2 <= nec(model.h.weight) <= 3


def test_nec_ignores_tiny_weights():
    assert nec(torch.tensor([[1, -1, 1e-6], [0, 0, 2e-5]])) == 1.5
