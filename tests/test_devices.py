"""The accelerator's path, on a stand-in device and on a real one where there is one.

The stand-in computes on the CPU. Like a GPU it refuses a CPU tensor beside its own, and like
Apple's it has no double precision.
"""

import sys
from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ulcbm_lib.data import scenes
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.labo import train_labo
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.prob_ulcbm import train_prob_ulcbm
from ulcbm_lib.method.probcbm.baselines import MODELS
from ulcbm_lib.method.probcbm.readings import Predictions, encode
from ulcbm_lib.method.probcbm.training import train_model
from ulcbm_lib.method.probcbm.transforms import augment
from ulcbm_lib.method.sparsity import sparse_bottlenecks
from ulcbm_lib.method.training import train_concept_layer, train_jointly
from ulcbm_lib.pretrained import hub
from ulcbm_lib.pretrained.owlvit import OwlVit
from ulcbm_lib.pretrained.siglip import Siglip
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.tensors import in_batches

CPU = torch.device("cpu")
STAND_IN = torch.device("lazy", 0)
aten = torch.ops.aten


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("This device has no float64")
        made = cls._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=STAND_IN
        )
        made.held = held
        return made

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return compute(func, args, kwargs or {})


def compute(func, args, kwargs):
    given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    there = {id(tensor.held): tensor for tensor in given if isinstance(tensor, Elsewhere)}
    if func in (aten.index.Tensor, aten.index_put_.default, aten.index_put.default):
        given = [args[0], *args[2:3]]  # indices may be on the CPU
    mixed = there and any(not isinstance(tensor, Elsewhere) and tensor.dim() for tensor in given)
    if mixed and func != aten.copy_.default:
        raise RuntimeError(f"{func} got tensors on two devices")
    stays = kwargs["device"].type == STAND_IN.type if kwargs.get("device") else bool(there)
    if func == aten.copy_.default:
        stays = isinstance(args[0], Elsewhere)
    args, kwargs = tree_map_only(Elsewhere, lambda tensor: tensor.held, (args, kwargs))
    result = func(*args, **kwargs | ({"device": CPU} if stays and kwargs.get("device") else {}))
    if not stays:
        return result
    return tree_map_only(
        torch.Tensor, lambda held: there[id(held)] if id(held) in there else Elsewhere(held), result
    )


class Transfers(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return compute(func, args, kwargs or {})


@pytest.fixture(params=["stand-in", *["real"] * torch.accelerator.is_available()])
def device(request, monkeypatch):
    if request.param == "real":
        yield hub.pick_device("auto")
        return
    adam = sys.modules["torch.optim.adam"]
    monkeypatch.setattr(adam, "_device_dtype_check_for_fused", lambda *_, **__: None)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    with Transfers():
        yield STAND_IN


@pytest.fixture
def task():
    generator = torch.Generator().manual_seed(0)
    labels = torch.rand(100, 6, generator=generator) < 0.5
    embeddings = labels.repeat(1, 3) + 0.2 * torch.randn(100, 18, generator=generator)
    examples = Examples(embeddings, 2 * labels[:, 0].long() + labels[:, 1], 4)
    return examples, labels


def test_auto_takes_the_accelerator_and_a_name_overrides_it(monkeypatch):
    for kind in "cuda", "mps":
        monkeypatch.setattr(
            torch.accelerator, "current_accelerator", lambda kind=kind, **_: torch.device(kind)
        )
        assert [hub.pick_device(name).type for name in ("auto", "cpu")] == [kind, "cpu"]


def test_the_bottlenecks_are_those_of_the_cpu(device, task):
    examples, labels = task

    def models(on):
        schedule = Schedule(20, 32, 0.01, device=on)
        g = train_concept_layer(examples, labels, schedule, balanced=True)
        sentences = Pools.of(torch.eye(18), [[0, 1], [2], [3], [4, 5]])
        return [
            model.probabilities(examples.embeddings)
            for model in (
                train_jointly(examples, labels, schedule, 0.01),
                sparse_bottlenecks(g, examples, [2], on)[2],
                train_labo(sentences, examples, schedule),
            )
        ]

    torch.testing.assert_close(models(device), models(CPU), atol=0.02, rtol=0)


def test_prob_ulcbm_trains_there_and_comes_back(device, task):
    model = train_prob_ulcbm(*task, Schedule(80, device=device), 0.2)
    assert {tensor.device for tensor in model.state_dict().values()} == {CPU}
    assert (model.predict(task[0].embeddings) == task[0].classes).sum() > 80


@pytest.mark.parametrize("method", MODELS)
def test_probcbm_and_its_baselines_read_the_same(device, method, tmp_path):
    changes = {
        "subset.digits": {"train_per_class": 2, "test_per_class": 1},
        "probcbm.digits": {"epochs": 1, "class_epochs": 1, "samples": 2},
        "precision": "float32",
    }
    run = Run("06_uncertainty", "demo", "digits", None, str(tmp_path), changes)

    def read(on):  # the first call trains, and the second loads that model
        run.device = on
        trainer = run.trainer()
        model = trainer.train(method, 0, train_model, augment)
        assert next(model.parameters()).device.type == on.type
        code, known = encode(model, trainer.test_pixels), trainer.test_labels.long() - 1
        return vars(Predictions.of(model, code)), in_batches(
            model, model.class_uncertainty, code, known
        )

    tolerance = 0.2 if method.name == "cbm-mc-dropout" else 0.01  # a GPU drops other units
    torch.testing.assert_close(read(device), read(CPU), atol=tolerance, rtol=0.01)


def test_the_pretrained_models_see_the_same(device):
    images, pool = [scenes.draw("train/beach/0")], ["yellow circle", "blue square"]

    def see(on):
        encoder = Siglip("google/siglip-base-patch16-224", "", "cpu", "float32")
        detector = OwlVit("google/owlvit-base-patch32", "", "cpu", "float32")
        encoder.device = detector.device = on
        scores = detector.propose(images, [pool], 224)[0][0].cpu()
        return encoder.images(images), encoder.texts(pool), scores

    torch.testing.assert_close(see(device), see(CPU), atol=0.005, rtol=0)
