import pytest
import torch

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.fitting import Schedule, fit
from ulcbm_lib.method.methods import random_concept_layer
from ulcbm_lib.method.metrics import accuracy, concept_auc
from ulcbm_lib.method.prob_ulcbm import train_prob_ulcbm
from ulcbm_lib.method.probe import linear_probe
from ulcbm_lib.method.training import train_concept_layer, train_jointly

FIT, REST = torch.arange(200), torch.arange(200, 300)


def test_joint_training_learns_both_layers_and_zeroes_idle_weights(task, schedule):
    examples, labels = task
    model = train_jointly(examples[FIT], labels[FIT], schedule, gamma_2=0.02, gamma_1=1)
    assert accuracy(model, examples[REST]) > 0.97
    assert concept_auc(model.g(examples.embeddings[REST]), labels[REST]) > 0.9
    assert (model.h.weight == 0).double().mean() > 0.5
    z = examples.embeddings
    total = model.contributions(z).sum(dim=1) + model.h.bias[model.predict(z)]
    torch.testing.assert_close(total, model.h(model.concepts(z)).amax(dim=1))


def test_the_class_loss_reaches_the_concept_layer(task):
    examples, labels = task
    shuffled = Examples(examples.embeddings, examples.classes.flip(0))
    first, other = (train_jointly(e, labels, Schedule(30)).g.weight for e in (examples, shuffled))
    assert not torch.allclose(first, other, atol=1e-3)


@pytest.mark.parametrize("train", [train_jointly, train_prob_ulcbm])
def test_extra_images_teach_the_classes_and_count_as_no_absent_concept(task, train):
    examples, labels = task
    few = FIT[examples.classes[FIT] != 3][:60]  # so only the extra images show class 3
    schedule = Schedule(300, 8, 0.01)  # some batches hold no labelled image
    model = train(examples[few], labels[few], schedule, extra=examples[FIT[100:]])
    assert (
        accuracy(model, examples[REST][examples.classes[REST] == 3]) > 1 / 3
    )  # and 0 without them
    if train is train_jointly:
        asserted = model.g(examples.embeddings[few]) > 0
        assert (asserted == labels[few]).double().mean() > 0.95


def test_numpy_arrays_and_integer_labels_train_the_same_model(task):
    examples, labels = task
    plain = Examples(examples.embeddings.double().numpy(), examples.classes.int().numpy())
    model = train_jointly(plain, labels.numpy().astype(int), Schedule(30))
    expected = train_jointly(examples, labels, Schedule(30)).probabilities(examples.embeddings)
    assert torch.equal(model.probabilities(examples.embeddings.double().numpy()), expected)


@pytest.mark.parametrize(
    ("change", "message"), [(lambda y: 2 * y, "A label is 2"), (lambda y: y[1:], "in number")]
)
def test_wrong_labels_are_explained(task, change, message):
    with pytest.raises(InputError, match=message):
        train_jointly(task[0], change(task[1]), Schedule())


def test_a_trained_concept_layer_ranks_labels_and_a_random_one_does_not(task, schedule):
    examples, labels = task
    trained = train_concept_layer(examples[FIT], labels[FIT], schedule)
    untrained = random_concept_layer(examples[FIT], labels[FIT], schedule)
    assert concept_auc(trained(examples.embeddings[REST]), labels[REST]) > 0.98
    assert concept_auc(untrained(examples.embeddings[REST]), labels[REST]) < 0.7


@pytest.mark.parametrize(("balanced", "expected"), [(False, 0.1), (True, 0.5), (0.2, 1 / 6)])
def test_balancing_makes_a_rare_concept_as_likely_as_not(balanced, expected):
    blank, labels = Examples(torch.zeros(50, 1), torch.zeros(50)), torch.arange(50)[:, None] < 5
    g = train_concept_layer(blank, labels, Schedule(200, 50, 0.1), balanced)
    assert float(g.bias.sigmoid()) == pytest.approx(expected, abs=0.01)


def test_the_rate_falls_along_one_cosine_over_all_epochs():
    weight, rates = torch.zeros((), requires_grad=True), []
    optimiser = torch.optim.SGD([weight], lr=2)
    optimiser.register_step_post_hook(lambda *_: rates.append(optimiser.param_groups[0]["lr"]))
    for epoch in range(3):
        fit(optimiser, lambda _: weight, [None], epoch, 3)
    assert rates == pytest.approx([2, 1.5, 0.5])


def test_the_probe_handles_two_classes_with_a_gap_in_their_numbers(task):
    gapped = Examples(task[0].embeddings, 1 + 2 * task[1][:, 0])
    assert accuracy(linear_probe(gapped[FIT], 1), gapped[REST]) == 1


def test_an_extra_image_teaches_the_concept_layer_its_classs_share_of_a_label():
    """Only the extra images have the third and the fourth dimension."""
    labelled = Examples(torch.eye(4)[[0] * 4 + [1] * 4], [0] * 4 + [1] * 4)
    labels = torch.tensor([[1], [1], [1], [0], [0], [0], [0], [1]])
    extra = Examples(torch.eye(4)[[2, 3]] * 1e-6, [0, 1])
    g = train_concept_layer(labelled, labels, Schedule(300, 10, 0.05), extra=extra)
    assert g(extra.embeddings).sigmoid()[:, 0].tolist() == pytest.approx([0.75, 0.25], abs=0.02)
