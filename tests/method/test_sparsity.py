import pytest
import torch

from ulcbm_lib.method.bottleneck import Examples, Linear
from ulcbm_lib.method.elastic_net import prune
from ulcbm_lib.method.metrics import accuracy
from ulcbm_lib.method.sparsity import nec, sparse_bottlenecks
from ulcbm_lib.method.training import train_concept_layer


def test_layers_have_exactly_the_wanted_count(task, schedule):
    examples, _ = task
    models = sparse_bottlenecks(Linear(torch.eye(24), torch.zeros(24)), examples, [1, 3, 6])
    assert [nec(model.h.weight) for model in models.values()] == [1, 3, 6]


def test_the_path_finds_the_deciding_concepts_first(task, schedule):
    examples, labels = task
    g = train_concept_layer(examples, labels, schedule)
    model = sparse_bottlenecks(g, examples, [2])[2]
    assert model.h.weight.any(dim=0).nonzero().flatten().tolist() == [0, 1]
    assert accuracy(model, examples) > 0.97


def test_a_count_beyond_the_concepts_gives_the_densest_layer(task):
    examples, _ = task
    model = sparse_bottlenecks(Linear(torch.eye(24)[:3], torch.zeros(3)), examples, [25])[25]
    assert 2 <= nec(model.h.weight) <= 3


def test_separable_classes_still_reach_the_count():
    generator = torch.Generator().manual_seed(0)
    classes = torch.arange(90) % 3
    noise = torch.randn(90, 60, generator=generator) * torch.linspace(0.01, 0.5, 60)
    examples = Examples(torch.eye(3)[classes].repeat(1, 20) + noise, classes, 3)
    model = sparse_bottlenecks(Linear(torch.eye(60), torch.zeros(60)), examples, [20])[20]
    assert nec(model.h.weight) == 20


def test_copies_of_a_concept_cost_no_class_its_weights():
    generator = torch.Generator().manual_seed(0)
    classes = torch.tensor([0] * 10 + [1] * 20 + [2] * 30 + [3] * 40)
    embeddings = torch.eye(4)[classes] + 0.1 * torch.randn(100, 4, generator=generator)
    twelve_copies = Linear(torch.eye(4).repeat(12, 1), torch.zeros(48))
    model = sparse_bottlenecks(twelve_copies, Examples(embeddings, classes, 4), [3])[3]
    assert nec(model.h.weight) == 3
    assert (model.h.weight.view(4, 12, 4).sum(dim=1).diagonal() > 0).all()


def test_kept_weights_take_over_from_their_copies():
    inputs = torch.randn(200, 1, generator=torch.Generator().manual_seed(0)).repeat(1, 8)
    pruned = prune(Linear(torch.full((1, 8), 0.25), torch.zeros(1)), 2, inputs)
    assert nec(pruned.weight) == 2
    assert float(pruned.weight.sum()) == pytest.approx(2, rel=0.05)


def test_nec_ignores_tiny_weights():
    assert nec(torch.tensor([[1, -1, 1e-6], [0, 0, 2e-5]])) == 1.5
