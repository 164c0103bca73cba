import pytest
import torch
from torch import nn

from ulcbm_lib.method.fitting import seeded
from ulcbm_lib.method.probcbm.base import Sizes, Trunk
from ulcbm_lib.method.probcbm.baselines import DropoutCBM


def test_dropout_takes_a_fifth_of_every_channel_also_at_prediction():
    model = DropoutCBM(Trunk([nn.Identity()], 8, False), Sizes(2, 2)).eval()
    with seeded(0):
        maps = model.trunk(torch.ones(50, 8, 20, 30))
    assert (maps == 0).double().mean(dim=(0, 2, 3)).tolist() == pytest.approx([0.2] * 8, abs=0.01)
    assert float(maps.mean()) == pytest.approx(1, abs=0.01)
