from types import SimpleNamespace

import pytest
import torch

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.experiment import Experiment, Method, tuned
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools, per_box_curves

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
