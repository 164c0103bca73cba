import math

import pytest
import torch
from torch import nn

from ulcbm_lib.method.probcbm.base import Sizes, Trunk
from ulcbm_lib.method.probcbm.baselines import CEM, DropoutCBM
from ulcbm_lib.tensors import seeded


def test_dropout_takes_a_fifth_of_every_channel_also_at_prediction():
    model = DropoutCBM(Trunk([nn.Identity()], 8, False, stage_ends=[1]), Sizes(2, 2)).eval()
    with seeded(0):
        maps = model.trunk(torch.ones(50, 8, 20, 30))
    assert (maps == 0).double().mean(dim=(0, 2, 3)).tolist() == pytest.approx([0.2] * 8, abs=0.01)
    assert float(maps.mean()) == pytest.approx(1, abs=0.01)


def test_cem_weighs_a_concept_by_its_negatives_over_its_positives(build):
    """With every logit at 0, each concept's loss is log 2 and the class's is log 4."""
    model = build(CEM)
    for parameter in model.parameters():
        nn.init.zeros_(parameter)
    model.shares = torch.tensor([0.1, 0.5, 0, 1])
    labels, classes = torch.ones(3, 4, dtype=torch.bool), torch.zeros(3, dtype=torch.long)
    loss = model.concept_loss(torch.zeros(3, 4, 2, 16), labels, classes).item()
    assert loss == pytest.approx((5 * (9 + 1 + 1 + 1) / 4 + 2) * math.log(2))
