import torch

from ulcbm_lib.method.probcbm.transforms import augment, occlude


def white(count, side):
    return torch.full((count, 3, side, side), 255, dtype=torch.uint8)


def test_the_papers_patch_is_48_pixels_of_224():
    expected = white(1, 224)
    expected[..., 88:136, 88:136] = 128
    assert torch.equal(occlude(white(1, 224), torch.empty(1, 0)), expected)


def test_the_upper_half_of_one_digit_is_hidden():
    expected = white(2, 56)
    expected[0, :, :14, 28:] = expected[1, :, 28:42, :28] = 0
    assert torch.equal(
        occlude(white(2, 56), torch.tensor([[0.5, 0, 1, 0.5], [0, 0.5, 0.5, 1]])), expected
    )


def test_cutout_differs_between_images():
    torch.manual_seed(0)
    cut = augment(white(20, 56), None)[:, 0] == 0
    assert cut.sum(dim=(1, 2)).max() == 49
    assert len(cut.unique(dim=0)) > 15
