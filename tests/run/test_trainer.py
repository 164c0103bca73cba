"""Stored models, with the real ResNet-18 on a few generated pictures in CUB's layout."""

from dataclasses import replace

import pytest
import torch

from ulcbm_lib.epochs import TrainingSet
from ulcbm_lib.method.probcbm.baselines import AlwaysDropout, DropoutCBM
from ulcbm_lib.method.probcbm.model import ProbCBM
from ulcbm_lib.method.probcbm.readings import Predictions, encode, parts_under_patch
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.store import checkpoints
from ulcbm_lib.store.checkpoints import stored_epochs
from ulcbm_lib.store.files import write_tensors

RECIPE = {"epochs": 2, "frozen_epochs": 1, "class_epochs": 2, "samples": 3, "batch_size": 4}
RECIPE["weights"] = "timm/resnet18.a1_in1k"


@pytest.fixture
def trainer(tmp_path, write_cub, monkeypatch):
    monkeypatch.setattr(checkpoints, "PAUSE", 0)
    monkeypatch.setitem(train_model.__globals__, "MOST_ROUNDS", 1)  # so that epochs can be counted
    data = write_cub(tmp_path / "data", train=2, test=1)

    def call(out="run", **recipe):
        changes = {"datasets": "cub", "probcbm": {"cub": RECIPE | recipe}}
        run = Run("06_uncertainty", "demo", "cub", str(data), str(tmp_path / out), changes)
        return run.trainer()

    return call


@pytest.fixture
def written(monkeypatch):
    """The stage of each epoch that is stored."""
    stages = []

    def record(path, state):
        stages.append(path.name.split("-")[-2])
        write_tensors(path, state)

    monkeypatch.setattr(checkpoints, "write_tensors", record)
    return stages


def predict(trainer, **changes):
    model = trainer.train(ProbCBM, 0, train_model, augment, **changes)
    reading = Predictions.of(model, encode(model, trainer.inputs(trainer.test_pixels)))
    return torch.cat([reading.concepts, reading.classes, reading.class_uncertainty[:, None]], dim=1)


@pytest.mark.parametrize("recipe", [{"trained": "last_stage", "views": 2}, {"image_size": 299}])
def test_a_stored_model_loads_and_predicts_the_same(trainer, written, recipe):
    assert torch.equal(predict(trainer(**recipe)), predict(trainer(**recipe)))
    assert written == ["concepts"] * 2 + ["classes"] * 2


def test_quick_epochs_are_not_each_stored(trainer, written, monkeypatch):
    monkeypatch.setattr(checkpoints, "PAUSE", float("inf"))
    predict(trainer(trained="last_block", views=1))
    assert written == ["concepts", "classes"]


def test_every_fifth_image_validates_as_a_test_image_would_and_never_trains(trainer):
    found, given = trainer(), []

    def as_tested(pixels, side):
        return pixels[..., 16:240, 16:240]

    found.train(ProbCBM, 0, lambda _, data, *rest: given.append(data), as_tested)
    data, found.dataset = given[0], replace(found.dataset, test=found.dataset.train)
    assert torch.equal(data.inputs(0, torch.arange(5)), found.test_pixels[[0, 1, 2, 3, 5]])
    assert torch.equal(data.validation.inputs(0, torch.arange(1)), found.test_pixels[[4]])
    assert (data.classes.tolist(), data.validation.classes.tolist()) == ([0, 0, 1, 1, 2], [2])


def test_studying_fewer_test_images_trains_no_other_model(write_cub, tmp_path, written):
    data = write_cub(tmp_path / "data", train=2, test=3)
    recipe = RECIPE | {"trained": "last_block", "views": 1, "studied_per_class": 1}
    changes = {"datasets": "cub", "probcbm": {"cub": recipe}}
    run = Run("06_uncertainty", "demo", "cub", str(data), str(tmp_path / "run"), changes)
    few = predict(run.trainer())
    stored = len(written)
    every = predict(run.trainer(studied_per_class=None))
    assert len(written) == stored
    assert (len(few), len(every)) == (3, 9)
    assert torch.allclose(few, every[::3], atol=0.02)


def test_a_stage_that_stalls_is_stored_as_finished_also_after_a_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "PAUSE", 0)
    accuracies, done = [0.1, 0.5, 0.6, 0.2, 0.3, 0.6, 0.9, 0.9], []

    def train(stop_at=None):
        weight = torch.nn.Parameter(torch.zeros(1))
        optimiser = torch.optim.Adam([weight])
        data = TrainingSet(None, None, None, None)
        kept = tmp_path / "a-classes-key.safetensors"
        data = replace(data, validation=data, resume=lambda _, *state: stored_epochs(kept, *state))
        weights = {"weight": weight.data}
        for epoch in data.epochs("", weights, optimiser, 2, lambda _: accuracies[done[-1]], 4):
            if epoch == stop_at:
                break
            weight.sum().backward()
            optimiser.step()
            weight.data.fill_(epoch)
            done.append(epoch)
        return float(weight.data)

    train(stop_at=3)
    assert (train(), train()) == (5, 5)
    assert done == [0, 1, 2, 3, 4, 5]


def test_a_second_stage_setting_keeps_the_first_stage(trainer, written):
    usual, other = (predict(trainer(trained="last_stage"), class_dim=size) for size in (8, 4))
    assert written == ["concepts"] * 2 + ["classes"] * 4
    assert torch.equal(usual[:, :3], other[:, :3])


def test_interrupted_training_resumes(trainer, written, monkeypatch, tmp_path):
    recipe = {"trained": "last_stage", "views": 2}

    def stop(path, state):
        write_tensors(path, state)
        raise KeyboardInterrupt

    for _ in range(3):  # after each epoch but the last
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(checkpoints, "write_tensors", stop)
            predict(trainer(**recipe))
    resumed = predict(trainer(**recipe))
    assert written == ["classes"]
    monkeypatch.setenv("ULCBM_CACHE", str(tmp_path / "another cache"))
    assert torch.equal(resumed, predict(trainer("whole", **recipe)))
    assert len(written) == 1 + 4


@pytest.mark.parametrize("views", [2, None])
def test_a_model_is_the_same_whatever_ran_before_it(trainer, monkeypatch, tmp_path, views):
    monkeypatch.setattr("ulcbm_lib.run.trainer.BATCH", 2)
    recipe = {"trained": "last_block", "views": views}
    trained_first = predict(trainer(**recipe))
    monkeypatch.setenv("ULCBM_CACHE", str(tmp_path / "another cache"))
    used = trainer("second", **recipe)
    used.inputs(used.test_pixels)
    assert torch.equal(predict(used), trained_first)


def test_the_cache_and_the_runs_folder_each_hold_a_model(trainer, written, monkeypatch, tmp_path):
    recipe = {"trained": "last_block", "views": 1}
    first = predict(trainer(**recipe))
    assert torch.equal(predict(trainer("second", **recipe)), first)
    monkeypatch.setenv("ULCBM_CACHE", str(tmp_path / "another cache"))
    assert torch.equal(predict(trainer("second", **recipe)), first)
    assert len(written) == 4


def test_a_part_counts_as_covered_where_the_patch_paints_it(trainer, tmp_path):
    cub = tmp_path / "data" / "cub"
    table = (cub / "class_concepts.csv").read_text()
    header = "class,has_back_color::red,has_bill_color::red,has_belly_color::red"
    (cub / "class_concepts.csv").write_text(header + table[table.index("\n") :])
    (cub / "CUB_200_2011" / "parts").mkdir()
    # The picture is 120 wide, so the patch spans 48.8 to 71.2, and the crop 7.5 to 112.5.
    (cub / "CUB_200_2011" / "parts" / "part_locs.txt").write_text(
        "3 1 71 45 1\n3 2 72 45 1\n3 3 113 45 1\n"
    )
    found = trainer()
    places = torch.tensor(found.attributes.places(found.dataset.test, found.names))
    parts = parts_under_patch(places, found.crop, 64 / 299)
    assert parts["covered"].nonzero().tolist() == [[0, 0]]
    assert parts["in view"].nonzero().tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("trained", "channels"),
    [("all", [64, 64, 128, 256]), ("last_stage", [256]), ("last_block", [512])],
)
def test_mc_dropout_acts_before_each_stage_that_trains(trainer, trained, channels):
    found = trainer(trained=trained, views=1, epochs=1, class_epochs=1)
    model, seen = found.train(DropoutCBM, 0, train_model, augment), []
    for layer in model.trunk:
        if isinstance(layer, AlwaysDropout):
            layer.register_forward_hook(lambda _, inputs, output: seen.append(output))
    encode(model, found.inputs(found.test_pixels))
    assert [maps.shape[1] for maps in seen] == channels * RECIPE["samples"]
    assert not torch.equal(seen[0], seen[len(channels)])


def test_stored_codes_belong_to_their_weights(trainer):
    found = trainer(trained="last_block", views=1)
    model = found.train(ProbCBM, 0, train_model, augment)
    first, again = found.test_codes(model, encode), trainer(trained="last_block", views=1)
    assert torch.equal(again.test_codes(model, encode), first)
    assert "test_inputs" not in vars(again)
    model.embed.mean.of_average.bias += 1
    assert not torch.equal(found.test_codes(model, encode), first)
