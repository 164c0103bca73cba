import pytest
import torch

from ulcbm_lib.method.splits import enough_folds, folds, random_split, stream


def apart(*key):
    return random_split(torch.arange(100), 0.2, stream(*key))[1].tolist()


def test_the_parts_cover_the_images_once():
    rest, share = random_split(torch.arange(50, 150), 0.2, stream(0, 0, "a"))
    assert len(share) == 20
    assert sorted([*rest.tolist(), *share.tolist()]) == list(range(50, 150))


def test_seed_trial_and_purpose_each_change_the_draw():
    assert apart(0, 0, "a") == apart(0, 0, "a")
    keys = [(0, 0, "a"), (1, 0, "a"), (0, 1, "a"), (0, 0, "b")]
    assert len({tuple(apart(*key)) for key in keys}) == 4


def test_each_image_validates_once_and_never_in_its_own_fit():
    images = torch.arange(23) * 2
    parts = folds(images, 5, stream(0, 0, "validation"))
    assert torch.equal(torch.cat([out for _, out in parts]).sort().values, images)
    for fit, out in parts:
        assert torch.equal(torch.cat([fit, out]).sort().values, images)
    assert len(folds(images, 2, stream(0, 0, "validation"))) == 2


@pytest.mark.parametrize(("images", "extra", "count"), [(1200, 0, 5), (2400, 0, 3), (900, 5000, 1)])
def test_folds_stop_at_a_thousand_images_left_out(images, extra, count):
    found = enough_folds(torch.arange(images), extra, 5, torch.Generator().manual_seed(0))
    assert len(found) == count
    for parts in found:
        for (fit, left_out), total in zip(parts, (images, extra), strict=True):
            assert len(left_out) == total // 5
            assert sorted([*fit.tolist(), *left_out.tolist()]) == list(range(total))
