import pytest
import torch

from ulcbm_lib.method.verification import verify

COLOURS = ["yellow", "white", "black"]


def embed(texts):
    """A stand-in that reads only the colour."""
    return torch.tensor([[float(colour in text) for colour in COLOURS] for text in texts])


def verified(phrases, members, detected):
    """One image, whose boxes are all yellow."""
    boxes = torch.cat([torch.rand(1, len(members), 3, 4), torch.tensor([detected])[..., None]], 3)
    yellow = 0.2 * torch.eye(3)[:1]
    regions = yellow.expand(1, len(members), 3)
    found = verify(boxes, 0 * yellow, regions, torch.tensor([members]), phrases, embed)
    assert torch.equal(found[..., :4], boxes[..., :4])
    return found[0, :, :, 4]


def test_the_encoder_overrules_the_detector_and_padding_stays():
    detected = [[0.0016, 0.0008, -1], [0.9, 0.1, 0.1], [-1, -1, -1]]
    yellow, white, padding = verified(["white breast", "yellow breast"], [1, 0, -1], detected)
    assert yellow.tolist() == pytest.approx([0.2, 0.1, -1], abs=1e-3)
    assert 0 < white[0] < 1e-3
    assert padding.tolist() == [-1] * 3


def test_a_score_ignores_the_other_candidates():
    alone = verified(["white breast"], [0], [[0.5] * 3])
    among = verified(["yellow wing", "white breast"], [0, 1], [[0.9] * 3, [0.5] * 3])
    assert torch.equal(alone[0], among[1])
