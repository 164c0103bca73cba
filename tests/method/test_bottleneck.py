from dataclasses import replace

import torch

from ulcbm_lib.method.bottleneck import random_concept_layer, train_concept_layer, train_jointly
from ulcbm_lib.method.metrics import accuracy, concept_auc
from ulcbm_lib.method.probe import linear_probe

FIT, REST = torch.arange(200), torch.arange(200, 300)


def test_joint_training_learns_both_layers_and_zeroes_idle_weights(task, schedule):
    examples, labels = task
    model = train_jointly(examples[FIT], labels[FIT], schedule, 1, 0.02, 0.99)
    assert accuracy(model, examples[REST]) > 0.97
    assert concept_auc(model.g(examples.embeddings[REST]), labels[REST]) > 0.9
    assert (model.h.weight == 0).double().mean() > 0.5


def test_the_class_loss_reaches_the_concept_layer(task, schedule):
    examples, labels = task
    shuffled = replace(examples, classes=examples.classes.flip(0))
    first, again, other = (
        train_jointly(given, labels, schedule, 1, 0.01, 0.99).g.weight
        for given in (examples, examples, shuffled)
    )
    assert torch.equal(first, again)
    assert not torch.allclose(first, other, atol=1e-3)


def test_contributions_add_up_to_the_predicted_logit(task, schedule):
    examples, labels = task
    model, z = train_jointly(examples, labels, schedule, 1, 0.01, 0.99), examples.embeddings
    total = model.contributions(z).sum(dim=1) + model.h.bias[model.predict(z)]
    torch.testing.assert_close(total, model.h(model.concepts(z)).amax(dim=1))


def test_a_trained_concept_layer_ranks_labels_and_a_random_one_does_not(task, schedule):
    examples, labels = task
    trained = train_concept_layer(examples[FIT], labels[FIT], schedule, balanced=True)
    untrained = random_concept_layer(examples[FIT], 12, seed=0)
    assert concept_auc(trained(examples.embeddings[REST]), labels[REST]) > 0.98
    assert concept_auc(untrained(examples.embeddings[REST]), labels[REST]) < 0.7


def test_the_probe_handles_two_classes_with_a_gap_in_their_numbers(task):
    examples, labels = task
    gapped = replace(examples, classes=1 + 2 * labels[:, 0].long())
    assert accuracy(linear_probe(gapped[FIT], 1), gapped[REST]) == 1
