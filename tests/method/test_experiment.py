from functools import partial
from types import SimpleNamespace

import pytest
import torch

from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.experiment import Experiment, Method, Trial, sparse_path, tuned
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools, per_box_curves
from ulcbm_lib.method.tuning import search

POOLS = Pools.of(torch.eye(4), [[0, 1], [2, 3]])


@pytest.fixture
def experiment():
    """Trial 0 calibrates on an image of class 0, and trial 1 on one of class 1."""
    examples = Examples(torch.eye(4), [0, 0, 1, 1])
    calibrated = SimpleNamespace(
        training=torch.tensor([[1, 2, 3], [0, 1, 2]]),
        calibration=torch.tensor([[0], [3]]),
        thresholds=[0.5, 0.05],
        vlg_thresholds=[0.05, 0.5],
    )
    pasted = SimpleNamespace(
        trial=torch.tensor([1]),
        target=torch.tensor([2]),
        labels=torch.ones(1, 4).bool(),
        embeddings=torch.ones(1, 4),
    )
    scores = torch.tensor([[0.9, 0.1]] * 4)
    return Experiment(
        examples, examples[:0], POOLS, scores, calibrated, pasted, lambda _: Schedule()
    )


def always(trial, label):
    return SimpleNamespace(probabilities=lambda x: torch.eye(2)[[label] * len(x)])


def test_each_trial_chooses_anew_and_a_variant_follows(experiment):
    methods = [Method("first", always, [0, 1]), Method("variant", always, [], tuned_as="first")]
    chosen = [[value for _, _, value, _ in tuned(experiment, methods, n)] for n in (0, 1)]
    assert chosen == [[0, 0], [1, 1]]


def test_a_method_trains_once_with_each_value(experiment):
    trained = []

    def counted(trial, value):
        trained.append(value)
        return always(trial, value[0])

    ((method, trial, _, _),) = tuned(experiment, [Method("", counted, [[0], [1]])], 0)
    method.fit(trial, [1])
    assert trained == [[0], [1]]


def test_the_concept_layer_for_a_fixed_nec_is_chosen_at_nec_5():
    """One layer spreads the class over 200 weak concepts, and the other has it in one."""
    generator = torch.Generator().manual_seed(0)
    classes = torch.arange(600) % 2
    strength = torch.cat([torch.full((200,), 0.45), torch.tensor([3.5])])
    inputs = torch.randn(600, 201, generator=generator) + (classes[:, None] - 0.5) * strength
    train, validation = Examples(inputs[:300], classes[:300]), Examples(inputs[300:], classes[300:])
    trial = Trial(train, None, None, Schedule(), train[:0])

    def fit(_, concepts):
        g = Linear(torch.eye(201)[concepts], torch.zeros(201)[concepts])
        h = Linear(torch.tensor([[-1.0], [1]]).expand(2, len(g.bias)), torch.zeros(2))
        return Bottleneck(g, Scaler(g.bias, 1 + g.bias), h)

    spread, single = slice(0, 200), slice(200, 201)
    method, chosen = Method("first", fit, [spread, single]), {}
    value, dense = search(method.options, partial(fit, trial), validation)
    assert value == spread
    assert len(sparse_path(method, trial, dense, validation, chosen).g.bias) == 1
    variant = Method("variant", fit, [spread], tuned_as="first")
    assert len(sparse_path(variant, trial, dense, validation, chosen).g.bias) == 1


@pytest.mark.parametrize(("labels", "count"), [("calibrated", 3), ("fixed", 6), ("pool", 6)])
def test_a_method_gets_the_labels_that_it_asks_for(experiment, labels, count):
    assert experiment.trial(Method("", always, [], labels=labels), 0).labels.sum() == count


def test_a_pasted_image_joins_its_own_trial_with_its_targets_class(experiment):
    def classes(pasting, number):
        method = Method("", always, [], pasting=pasting)
        return experiment.trial(method, number).examples.classes.tolist()

    assert (classes(True, 1), classes(False, 1)) == ([0, 0, 1, 1], [0, 0, 1])
    assert classes(True, 0) == [0, 1, 1]


def test_every_proposal_above_the_threshold_counts_in_equation_1():
    """Every Sim is 1, and four rival classes have eight concepts in all."""
    pools = Pools.of(torch.eye(11)[:10], torch.arange(10).view(5, 2))
    scores = torch.tensor([[[0.9, 0.8, 0.7, 0.6, 0.5, 0.1], [0.4, 0.1, 0.1, 0.1, 0.1, 0.1]]])
    curves = per_box_curves(scores, torch.eye(11)[10:], torch.tensor([0]), pools)
    losses = [float(curves.at(threshold)["dis_per_box"]) for threshold in (0.95, 0.45, 0.3, 0.05)]
    assert losses == pytest.approx([1, 3 / 8, 2 / 8, 0])
