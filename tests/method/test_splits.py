import torch

from ulcbm_lib.method.splits import random_split, stream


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
