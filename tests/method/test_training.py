from dataclasses import replace

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ulcbm_lib.method.bottleneck import Linear, Scaler
from ulcbm_lib.method.metrics import accuracy, concept_auc
from ulcbm_lib.method.probe import linear_probe
from ulcbm_lib.method.stack import Task, stacks
from ulcbm_lib.method.training import random_concept_layer, train_concept_layers, train_jointly

FIT, REST = torch.arange(200), torch.arange(200, 300)


def test_joint_training_learns_both_layers_and_zeroes_idle_weights(task, schedule):
    examples, labels = task
    (model,) = train_jointly([Task(examples[FIT], labels[FIT], schedule, 0.02)], 1, 0.99)
    assert accuracy(model, examples[REST]) > 0.97
    assert concept_auc(model.g(examples.embeddings[REST]), labels[REST]) > 0.9
    assert (model.h.weight == 0).double().mean() > 0.5


def test_the_class_loss_reaches_the_concept_layer(task, schedule):
    examples, labels = task
    shuffled = replace(examples, classes=examples.classes.flip(0))
    first, again, other = (
        train_jointly([Task(given, labels, schedule, 0.01)], 1, 0.99)[0].g.weight
        for given in (examples, examples, shuffled)
    )
    assert torch.equal(first, again)
    assert not torch.allclose(first, other, atol=1e-3)


def test_contributions_add_up_to_the_predicted_logit(task, schedule):
    examples, labels = task
    (model,), z = (
        train_jointly([Task(examples, labels, schedule, 0.01)], 1, 0.99),
        examples.embeddings,
    )
    total = model.contributions(z).sum(dim=1) + model.h.bias[model.predict(z)]
    torch.testing.assert_close(total, model.h(model.concepts(z)).amax(dim=1))


def test_a_trained_concept_layer_ranks_labels_and_a_random_one_does_not(task, schedule):
    examples, labels = task
    (trained,) = train_concept_layers([Task(examples[FIT], labels[FIT], schedule)], balanced=True)
    untrained = random_concept_layer(examples[FIT], 12, seed=0)
    assert concept_auc(trained(examples.embeddings[REST]), labels[REST]) > 0.98
    assert concept_auc(untrained(examples.embeddings[REST]), labels[REST]) < 0.7


def test_tasks_of_unlike_sizes_learn_side_by_side_what_they_learn_alone(task, schedule):
    examples, labels = task
    # With no penalty at all, Adam would turn the rounding error of h's first gradient into a step.
    tasks = [
        Task(examples[:images], labels[:images, :concepts], replace(schedule, seed=images), penalty)
        for images, concepts, penalty in ((300, 5, 0.02), (40, 12, 0.001), (100, 3, 0.0001))
    ]
    assert len(list(stacks(tasks))) == 1
    for own, together in zip(tasks, train_jointly(tasks, 1, 0.99), strict=True):
        (alone,) = train_jointly([own], 1, 0.99)
        torch.testing.assert_close(together.tensors(), alone.tensors(), atol=0.01, rtol=0.01)


def test_tasks_with_other_schedules_are_not_stacked(task, schedule):
    tasks = [Task(*task, replace(schedule, steps=steps)) for steps in (1, 1, 2)]
    assert [len(stack.tasks) for stack in stacks(tasks)] == [2, 1]


@pytest.mark.parametrize("balanced", [False, True])
def test_the_concept_layer_follows_torchs_own_cross_entropy(task, schedule, balanced):
    examples, labels = task[0], task[1] & task[1].roll(1, dims=1)
    scaler, share = Scaler.of(examples.embeddings), labels.float().mean(dim=0)
    g = Linear(torch.zeros(12, 24, requires_grad=True), share.logit().requires_grad_())
    optimiser = torch.optim.Adam([g.weight, g.bias], lr=schedule.learning_rate)
    odds = (1 - share) / share if balanced else None
    for batch in schedule.run(optimiser, schedule.batches(300)):
        logits = g(scaler(examples.embeddings[batch]))
        binary_cross_entropy_with_logits(logits, labels[batch].float(), pos_weight=odds).backward()
        optimiser.step()
    (found,) = train_concept_layers([Task(examples, labels, schedule)], balanced)
    torch.testing.assert_close(found.weight, scaler.before(g).weight, atol=1e-3, rtol=0)


def test_bfloat16_learns_nearly_the_same(task, schedule):
    exact, quick = train_jointly(
        [
            Task(*task, replace(schedule, dtype=dtype), 0.01)
            for dtype in (torch.float32, torch.bfloat16)
        ],
        1,
        0.99,
    )
    assert 0 < (quick.g.weight - exact.g.weight).norm() < 0.02 * exact.g.weight.norm()


def test_the_probe_handles_two_classes_with_a_gap_in_their_numbers(task):
    examples, labels = task
    gapped = replace(examples, classes=1 + 2 * labels[:, 0].long())
    assert accuracy(linear_probe(gapped[FIT], 1), gapped[REST]) == 1
