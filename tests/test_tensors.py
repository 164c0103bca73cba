import pytest
import torch
import torch.nn.functional as F

from ulcbm_lib import tensors
from ulcbm_lib.pretrained.hub import pick_device


@pytest.mark.parametrize("odds", [None, torch.tensor([0.5, 3, 1, 2, 9])])
def test_the_cross_entropy_and_its_gradient_are_pytorchs(odds):
    logits = torch.tensor([[0.0, -200, 200, 1.5, -3]] * 2, requires_grad=True)
    labels = torch.tensor([[0.0] * 5, [1.0] * 5])
    ours = tensors.binary_cross_entropy(logits, labels, odds)
    theirs = F.binary_cross_entropy_with_logits(logits, labels, pos_weight=odds)
    torch.testing.assert_close(
        *((loss, torch.autograd.grad(loss, logits)) for loss in (ours, theirs))
    )


def test_the_product_and_its_gradients_are_pytorchs():
    generator = torch.Generator().manual_seed(0)
    given = [
        torch.randn(s, generator=generator, requires_grad=True) for s in [(7, 5), (5, 3), (3,)]
    ]
    found = (f(given[0], given[1].T, given[2]) for f in (tensors.product, F.linear))
    torch.testing.assert_close(*((y, torch.autograd.grad(y.square().sum(), given)) for y in found))


def test_seeded_gives_a_gpu_its_generator_back(monkeypatch):
    states = {0: "first", 1: "second"}
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_rng_state", states.get)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, n: states.update({n: state}))
    monkeypatch.setattr(torch, "manual_seed", lambda seed: states.update({0: seed, 1: seed}))
    with tensors.seeded("key"):
        assert states[0] == states[1]
    assert states == {0: "first", 1: "second"}


def test_whoever_picks_a_device_gets_full_float32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    pick_device("auto")
    assert not torch.backends.cudnn.allow_tf32
