from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event, current_thread

import pytest
import torch
from PIL import Image

from ulcbm_lib.data.images import Picture
from ulcbm_lib.pretrained.passes import decoded, fill, in_threads
from ulcbm_lib.store.memory_map import on_disk


@pytest.mark.parametrize(("size", "decoders"), [(2, 1), (1, 3)])
def test_enough_is_decoded_ahead_and_no_more(size, decoders, monkeypatch):
    monkeypatch.setattr("ulcbm_lib.pretrained.passes.DECODERS", decoders)
    opened = [Event() for _ in range(7)]

    def picture(number):
        return Picture("", "", lambda: opened[number].set() or Image.new("L", (1, 1), number))

    batches = decoded([(picture(number), -number) for number in range(7)], size)
    found = [next(batches)]
    assert opened[2].wait(60) and opened[3].wait(60)
    assert not opened[4].is_set()
    found += batches
    pairs = [(i.getpixel((0, 0)), n) for batch in found for i, n in zip(*batch, strict=True)]
    assert pairs == [(number, -number) for number in range(7)]


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield torch.device("cpu")
    torch.set_num_threads(before)


def test_two_batches_get_a_core_each_once_the_model_has_loaded(two_cores):
    together, caller = Barrier(2, timeout=20), current_thread()

    def read(batch):
        if batch > 1:
            together.wait()
        return [current_thread() is caller, torch.get_num_threads()] if batch else []

    found = list(in_threads(read, range(6), two_cores))
    assert found == [(0, []), (1, [True, 2]), *((batch, [False, 1]) for batch in range(2, 6))]
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2


def test_threads_hold_few_batches_and_pass_on_an_error(two_cores):
    batches = iter(range(2, -100, -1))
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda batch: [1 / batch], batches, two_cores))
    assert next(batches) == -3


def test_a_pass_that_fails_gives_the_cores_back(two_cores):
    def step(items):
        return (rows for _, rows in in_threads(torch.ones, items, two_cores))

    def store(keys, rows):
        raise OSError(torch.get_num_threads())

    with pytest.raises(OSError, match="1") as kept:  # as a notebook keeps its last error
        fill(store, [(["key"], 1)] * 100, step, "")
    assert kept.tb and torch.get_num_threads() == 2


def test_a_tensor_on_disk_is_its_batches_and_leaves_no_file(tmp_path):
    for dtype in torch.uint8, torch.bfloat16:
        whole = torch.arange(5 * 3 * 2 * 4).view(5, 3, 2, 4).to(dtype)
        mapped = on_disk(whole.split(2))
        assert torch.equal(mapped, whole)
        assert list((tmp_path / "cache").iterdir()) == []
