import copy
from dataclasses import replace

import pytest
import torch

from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.probcbm.baselines import CBM, CEM, MODELS, DropoutCBM
from ulcbm_lib.method.probcbm.model import ProbCBM
from ulcbm_lib.method.probcbm.readings import Predictions, encode
from ulcbm_lib.method.probcbm.training import class_stage, concept_stage, train_model, train_stage

SHORT = Schedule(steps=18, batch_size=16, learning_rate=0.02)  # three epochs


def changed(before, model):
    return {name for name, value in model.state_dict().items() if not value.equal(before[name])}


@pytest.mark.parametrize("kind", MODELS)
def test_each_model_learns_and_takes_corrections(build, data, kind):
    schedule = Schedule(90, 16, 0.03)
    model = train_model(build(kind), data, schedule, schedule, 0.5)
    code = encode(model, data.inputs(0, torch.arange(96)))
    reading = Predictions.of(model, code)
    assert reading.concepts_right(data.labels).mean() > 0.95
    assert reading.class_right(data.classes).mean() > 0.95
    contradicted = model.class_log_probabilities(code, (~data.labels).long())
    assert (contradicted.softmax(dim=1) < reading.classes)[
        range(96), data.classes
    ].float().mean() > 0.7


@pytest.mark.parametrize("kind", [ProbCBM, DropoutCBM])
def test_the_second_stage_leaves_the_concept_predictor_alone(build, data, kind):
    model = build(kind).train()
    before = copy.deepcopy(model.state_dict())
    class_stage(model, data, SHORT, 0.5)
    assert any("running_mean" in name for name in before)
    assert changed(before, model) == {name for name in before if name.startswith("classifier.")}


def test_cems_class_layer_learns_in_both_stages_and_the_rest_in_the_first(build, data):
    model = build(CEM)
    new = copy.deepcopy(model.state_dict())
    concept_stage(model, data, replace(SHORT, steps=2 * SHORT.steps), 0)
    assert {"decide.weight", "scorer.weight"} <= changed(new, model)
    first = copy.deepcopy(model.state_dict())
    assert changed(first, train_model(build(CEM), data, SHORT, SHORT, 0.5)) == {
        "decide.weight",
        "decide.bias",
    }


def states_of_a_stage(model, data, accuracies, rounds=1):
    """The weights after each epoch, when validation gives these accuracies in turn."""
    seen = []

    def loss(_, batch):
        return model.concept_loss(model.encode(data.inputs(0, batch)), data.labels[batch], None)

    def validate(_):
        seen.append(copy.deepcopy(model.state_dict()))
        return accuracies[len(seen) - 1]

    train_stage(model, False, loss, replace(data, validation=data), SHORT, validate, rounds)
    return seen


@pytest.mark.parametrize(("accuracies", "best"), [([0.5, 0.9, 0.7], 1), ([0.3, 0.1, 0.3], 2)])
def test_a_stage_ends_with_its_best_epoch(build, data, accuracies, best):
    model = build(CBM)
    seen = states_of_a_stage(model, data, accuracies)
    assert [not changed(state, model) for state in seen] == [epoch == best for epoch in range(3)]


@pytest.mark.parametrize(
    ("accuracies", "epochs"),
    [
        ([0.1, 0.2, 0.3, 0.3, 0.2, 0.3, 0.9], 6),
        ([0.1, 0.2, 0.3, 0.4, 0.2, 0.3, 0.1, 0.1, 0.1, 0.9], 9),
        ([step / 20 for step in range(1, 20)], 12),
    ],
)
def test_a_stage_goes_on_until_a_round_brings_no_rise(build, data, accuracies, epochs):
    model = build(CBM)
    seen = states_of_a_stage(model, data, accuracies, rounds=4)
    assert len(seen) == epochs
    best = max(range(epochs), key=lambda epoch: (accuracies[epoch], epoch))
    assert not changed(seen[best], model)


def test_a_cbms_class_layer_is_sure_after_few_steps(build, data):
    """Without its factor, no class would have much more than its even share."""
    model = train_model(build(CBM), data, Schedule(90, 16, 0.03), SHORT, 0.5)
    reading = Predictions.of(model, encode(model, data.inputs(0, torch.arange(96))))
    assert reading.classes.amax(dim=1).mean() > 0.7


def test_training_may_draw_fewer_samples_than_prediction(build, data):
    model = build(ProbCBM)
    model.sizes = replace(model.sizes, training_samples=3)
    code = model.encode(data.inputs(0, torch.arange(2)))
    assert [model.sample(code, fresh).shape[1] for fresh in (True, False)] == [3, 8]


@pytest.mark.parametrize("kind", MODELS)
def test_the_validation_images_choose_every_models_epoch(build, data, kind):
    """Labels that contradict the training images' are met best before much is learnt."""
    schedule, right = Schedule(36, 16, 0.01), []
    for held in data, replace(data, labels=~data.labels, classes=3 - data.classes):
        model = train_model(build(kind), replace(data, validation=held), schedule, schedule, 0.5)
        reading = Predictions.of(model, encode(model, data.inputs(0, torch.arange(96))))
        right.append([reading.concepts_right(data.labels), reading.class_right(data.classes)])
    assert all(agreed.mean() > opposed.mean() for agreed, opposed in zip(*right, strict=True))


def test_a_pretrained_trunk_waits(build, data):
    model = build(CBM, pretrained=True)
    before = copy.deepcopy(model.state_dict())
    moved = []

    def watch(stage, tensors, optimiser, epochs, finished):
        for epoch in range(epochs):
            yield epoch
            moved.append("trunk.0.0.weight" in changed(before, model))

    concept_stage(model, replace(data, resume=watch), SHORT, 2)
    assert moved == [False, False, True]


def test_dropout_stays_on_and_repeats(build, data):
    model, inputs = build(DropoutCBM), data.inputs(0, torch.arange(5))
    code = encode(model, inputs)
    assert code.shape == (5, 8, 4)
    assert (code.std(dim=1) > 0).all()
    assert torch.equal(code, encode(model, inputs))


@pytest.mark.parametrize(
    ("kind", "pretrained", "head", "rates"),
    [
        (CBM, True, "head.bias", [0.002, 0.02]),
        (CEM, True, "decide.bias", [0.002, 0.002]),
        (CEM, False, "decide.bias", [0.02, 0.02]),
    ],
)
def test_what_learns_at_the_pretrained_rate(build, data, kind, pretrained, head, rates):
    """Adam's first step moves a bias by its learning rate."""
    model = build(kind, pretrained=pretrained)
    before = copy.deepcopy(model.state_dict())
    concept_stage(model, data, Schedule(1, 96, 0.02), 0)
    after = model.state_dict()
    steps = [float((after[name] - before[name]).abs().max()) for name in ("trunk.0.1.bias", head)]
    assert steps == pytest.approx(rates, rel=0.01)
