import pytest
import torch

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.prob_ulcbm import train_prob_ulcbm
from ulcbm_lib.method.probcbm.contributions import contributions
from ulcbm_lib.method.probcbm.readings import Predictions, encode


@pytest.fixture(scope="module")
def task():
    """The embedding shows four concepts, and the first two decide the class."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.rand(400, 4, generator=generator) < 0.5
    embeddings = labels.repeat(1, 6) + 0.4 * torch.randn(400, 24, generator=generator)
    examples = Examples(5 + embeddings, 2 * labels[:, 0].long() + labels[:, 1], 4)
    train, test = torch.arange(400).split(300)
    model = train_prob_ulcbm(examples[train], labels[train].long().numpy(), Schedule(150), 0.25)
    return model, examples[test], labels[test]


def test_it_learns_the_concepts_and_the_class(task):
    model, test, labels = task
    reading = Predictions.of(model, encode(model, test.embeddings))
    assert reading.concepts_right(labels).mean() > 0.95
    assert (model.predict(test.embeddings) == test.classes).double().mean() > 0.95


def test_corrections_decide_the_class(task):
    model, test, labels = task
    opposite = model.class_log_probabilities(encode(model, test.embeddings), (~labels).long())
    assert torch.equal(opposite.argmax(dim=1), 3 - test.classes)


@pytest.mark.parametrize("known", [None, torch.tensor([[1, -1, 0, -1]] * 3)])
def test_contributions_against_a_plain_loop(task, known):
    model, test, _ = task
    code = encode(model, test.embeddings[:3])
    best, predicted = model.class_log_probabilities(code, known).max(dim=1)
    for concept, found in enumerate(contributions(model, code, known).T):
        z = model.sample(code)
        if known is not None:
            z[:, :, 0], z[:, :, 2] = model.anchors()[1, 0], model.anchors()[0, 2]
        z[:, :, concept] = (model.anchors()[0, concept] + model.anchors()[1, concept]) / 2
        assert torch.allclose(found, best - model.classifier(z)[range(3), predicted], atol=1e-3)


def test_the_concepts_that_decide_contribute_most(task):
    model, test, _ = task
    mean = contributions(model, encode(model, test.embeddings)).mean(dim=0)
    assert mean[:2].min() > 5 * mean[2:].abs().max()
