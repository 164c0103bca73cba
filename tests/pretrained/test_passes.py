from threading import Event

import torch
from PIL import Image

from ulcbm_lib.data.images import Picture
from ulcbm_lib.pretrained.passes import decoded
from ulcbm_lib.study.spill import on_disk


def test_one_batch_is_decoded_ahead_and_no_more():
    opened = [Event() for _ in range(7)]

    def picture(number):
        return Picture("", "", lambda: opened[number].set() or Image.new("L", (1, 1), number))

    batches = decoded([(picture(number), -number) for number in range(7)], 2)
    found = [next(batches)]
    assert opened[2].wait(60) and opened[3].wait(60)
    assert not opened[4].is_set()
    found += batches
    pairs = [(i.getpixel((0, 0)), n) for batch in found for i, n in zip(*batch, strict=True)]
    assert pairs == [(number, -number) for number in range(7)]


def test_a_tensor_on_disk_is_its_batches_and_leaves_no_file(tmp_path):
    for dtype in torch.uint8, torch.bfloat16:
        whole = torch.arange(5 * 3 * 2 * 4).view(5, 3, 2, 4).to(dtype)
        mapped = on_disk(whole.split(2))
        assert torch.equal(mapped, whole)
        assert list((tmp_path / "cache").iterdir()) == []
