import copy

import pytest
import torch
from transformers import (
    OwlViTVisionConfig,
    OwlViTVisionModel,
    SiglipVisionConfig,
    SiglipVisionModel,
)

from ulcbm_lib.pretrained.fused import fuse

SMALL = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "image_size": 64}


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
@pytest.mark.parametrize(
    ("model", "config"),
    [(SiglipVisionModel, SiglipVisionConfig), (OwlViTVisionModel, OwlViTVisionConfig)],
)
@torch.no_grad()
def test_a_fused_tower_computes_the_same(model, config, dtype, tolerance):
    torch.manual_seed(0)
    plain = model(config(num_hidden_layers=2, patch_size=16, **SMALL)).eval()
    plain = getattr(plain, "vision_model", plain)
    for weight in plain.encoder.parameters():  # biases start at zero, and would go untested
        weight.add_(0.1 * torch.randn_like(weight))
    fused, pixels = copy.deepcopy(plain), torch.randn(3, 3, 64, 64)
    fuse(fused, dtype)
    expected, found = plain(pixels)[0], fused(pixels.to(dtype))[0]
    assert found.dtype == dtype
    assert (found - expected).norm() / expected.norm() < tolerance
