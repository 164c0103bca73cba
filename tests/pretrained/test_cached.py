"""The cache, with a counting stand-in for the network."""

import pytest
import torch
from PIL import Image

from ulcbm_lib.data.images import Picture
from ulcbm_lib.method.boxes import all_scores, best_boxes
from ulcbm_lib.pretrained.backend import Detector
from ulcbm_lib.pretrained.cached import CachedDetector
from ulcbm_lib.pretrained.passes import SHARD

PICTURES = [Picture.from_pixels(Image.new("RGB", (4, 4), (i, 0, 0)).copy, "") for i in range(150)]


class Counting(Detector):
    def propose(self, images, pools, size):
        if len(self.seen) >= self.stop_at:
            raise KeyboardInterrupt
        reds = [image.getpixel((0, 0))[0] for image in images]
        self.seen += zip(reds, pools, strict=True)
        return [
            (torch.tensor([[red + len(phrase) / 10] for phrase in pool]), torch.ones(1, 4))
            for red, pool in zip(reds, pools, strict=True)
        ]


@pytest.fixture
def ground(tmp_path):
    (tmp_path / "model.safetensors").write_text("first")

    def call(pictures, pool, size=384, precision="float32", stop_at=1000, select=best_boxes):
        model = Counting(str(tmp_path), "", "cpu", precision)
        model.seen, model.stop_at = [], stop_at
        detector = CachedDetector("counting", model, tmp_path / "cache", size=size)
        return detector.ground(pictures, [pool] * len(pictures), select)[:, :, 0, 4], model.seen

    return call


def test_an_edit_of_the_choice_of_boxes_takes_effect(ground):
    def halved(scores, proposals):
        return best_boxes(scores / 2, proposals)

    usual, edited = (ground(PICTURES[:2], ["a"], select=own)[0] for own in (best_boxes, halved))
    assert torch.equal(edited, usual / 2)


@pytest.mark.parametrize(("reads_pool", "read"), [(True, ["gull", "a"]), (False, ["a"])])
def test_a_detector_that_reads_the_pool_reads_the_class_name_too(tmp_path, reads_pool, read):
    model = Counting(str(tmp_path), "", "cpu", "float32")
    model.seen, model.stop_at, model.READS_POOL = [], 9, reads_pool
    detector = CachedDetector("counting", model, tmp_path / "cache")
    boxes = detector.ground(PICTURES[:1], [["a"]], best_boxes, ["gull"])
    assert model.seen == [(0, read)]
    assert boxes[0, :, 0, 4].tolist() == pytest.approx([0.1])


def test_only_new_pictures_and_concepts_are_computed(ground):
    ground(PICTURES[:2], ["a", "bb"])
    scores, seen = ground(PICTURES[1:3], ["ccc", "a"])
    assert seen == [(1, ["ccc"]), (2, ["ccc", "a"])]
    assert scores.flatten().tolist() == pytest.approx([1.3, 1.1, 2.3, 2.1])


def test_size_precision_and_weights_are_in_the_key(ground, tmp_path):
    assert ground(PICTURES[:1], ["a"])[1]
    assert not ground(PICTURES[:1], ["a"])[1]
    assert ground(PICTURES[:1], ["a"], size=768)[1]
    assert ground(PICTURES[:1], ["a"], precision="bfloat16")[1]
    (tmp_path / "model.safetensors").write_text("second")
    assert ground(PICTURES[:1], ["a"])[1]


def test_a_stopped_pass_loses_one_shard_at_most(ground):
    with pytest.raises(KeyboardInterrupt):
        ground(PICTURES, ["a"], stop_at=2 * SHARD + 10)
    scores, seen = ground(PICTURES, ["a"])
    assert len(seen) == len(PICTURES) - 2 * SHARD
    assert torch.allclose(scores[:, 0], torch.arange(150) + 0.1)


def test_a_cut_shard_is_computed_again(ground, tmp_path):
    before, _ = ground(PICTURES[:3], ["a"])
    (shard,) = (tmp_path / "cache").rglob("*.safetensors")
    shard.write_bytes(shard.read_bytes()[:-9])
    assert torch.equal(ground(PICTURES[:3], ["a"])[0], before)
    assert not ground(PICTURES[:3], ["a"])[1]


def test_two_choices_share_one_pass_and_each_has_its_cache(tmp_path):
    model = Counting(str(tmp_path), "", "cpu", "float32")
    model.seen, model.stop_at = [], 9
    detector = CachedDetector("counting", model, tmp_path / "cache")
    boxes, scores = detector.ground_all(PICTURES[:1], [["a"]], [best_boxes, all_scores])
    assert torch.equal(scores.amax(dim=2), boxes[:, :, 0, 4].half())
    assert torch.equal(detector.ground(PICTURES[:1], [["a"]], all_scores), scores)
    assert len(model.seen) == 1
