import torch

from ulcbm_lib.method.bottleneck import Examples, Linear, train_concept_layer
from ulcbm_lib.method.metrics import accuracy
from ulcbm_lib.method.sparsity import nec, sparse_bottlenecks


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


def test_separable_classes_still_reach_the_count():
    generator = torch.Generator().manual_seed(0)
    classes = torch.arange(90) % 3
    noise = torch.randn(90, 60, generator=generator) * torch.linspace(0.01, 0.5, 60)
    examples = Examples(torch.eye(3)[classes].repeat(1, 20) + noise, classes, 3)
    model = sparse_bottlenecks(Linear(torch.eye(60), torch.zeros(60)), examples, [20])[20]
    assert nec(model.h.weight) == 20


def test_nec_ignores_tiny_weights():
    assert nec(torch.tensor([[1, -1, 1e-6], [0, 0, 2e-5]])) == 1.5
