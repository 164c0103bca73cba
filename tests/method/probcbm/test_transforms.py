import torch

from ulcbm_lib.data import spec_of
from ulcbm_lib.method.probcbm.transforms import augment, occlude, random_crops


def white(count, side):
    return torch.full((count, 3, side, side), 255, dtype=torch.uint8)


def test_the_papers_patch_is_48_pixels_of_224():
    expected = white(1, 224)
    expected[..., 88:136, 88:136] = 128
    assert torch.equal(
        occlude(white(1, 224), torch.empty(1, 0), spec_of("cub").occlusion), expected
    )


def test_the_upper_half_of_one_digit_is_hidden():
    expected = white(2, 56)
    expected[0, :, :14, 28:] = expected[1, :, 28:42, :28] = 0
    assert torch.equal(
        occlude(white(2, 56), torch.tensor([[0.5, 0, 1, 0.5], [0, 0.5, 0.5, 1]]), 0.5), expected
    )


def test_cutout_differs_between_images():
    torch.manual_seed(0)
    cut = augment(white(20, 56), None)[:, 0] == 0
    assert cut.sum(dim=(1, 2)).max() == 49
    assert len(cut.unique(dim=0)) > 15


def test_a_crop_lies_inside_holds_four_fifths_or_more_and_is_mirrored_half_the_time():
    torch.manual_seed(0)
    ramp = torch.arange(200, dtype=torch.uint8).expand(200, 200)
    crops = random_crops(torch.stack([ramp, ramp.T, ramp]).expand(300, -1, -1, -1), 50, 0.8)
    across, down = crops[:, 0, 0].diff() / 4, crops[:, 1, :, 0].diff() / 4
    assert across.std(dim=1).max() < 1e-3  # a crop past the edge would have a flat end
    assert down.std(dim=1).max() < 1e-3
    area = across[:, 0].abs() * down[:, 0]
    assert 0.799 < area.min() < 0.81
    assert 0.99 < area.max() < 1.001
    assert 120 < (across[:, 0] < 0).sum() < 180


def test_augmenting_a_photograph_keeps_its_hue_and_changes_its_light():
    torch.manual_seed(0)
    colour = torch.tensor([160, 110, 60], dtype=torch.uint8)[:, None, None].expand(100, 3, 9, 9)
    red, green, blue = augment(colour, 4)[..., 0, 0].float().T
    assert ((red - green) - (green - blue)).abs().max() <= 2
    assert 92 < green.min() < 100 < 120 < green.max() < 129
    saturation = (red - blue) / green / (100 / 110)
    assert 0.45 < saturation.min() < 0.55
    assert 1.45 < saturation.max() < 1.6
