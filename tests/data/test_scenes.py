import numpy as np

from ulcbm_lib.data import scenes
from ulcbm_lib.data.options import Subset
from ulcbm_lib.data.spec import Source


def test_boxes_hold_their_shapes_and_nothing_lies_outside():
    for picture in scenes.load(
        Source(subset=Subset(train_per_class=3, test_per_class=1))
    ).train.pictures:
        pixels = np.array(picture.open())
        outside = np.ones(pixels.shape[:2], dtype=bool)
        for phrase, box in scenes.contents(picture.name).items():
            left, top, right, bottom = (round(share * scenes.SIDE) for share in box)
            colour = scenes.COLOURS[phrase.split()[0]]
            assert (pixels[top:bottom, left:right] == colour).all(axis=2).mean() > 0.25
            outside[top - 2 : bottom + 2, left - 2 : right + 2] = False
        assert len(np.unique(pixels[outside])) == 1


def test_no_picture_is_in_both_splits():
    dataset = scenes.load(Source(subset=Subset(train_per_class=10, test_per_class=10)))
    assert len({p.digest for p in [*dataset.train.pictures, *dataset.test.pictures]}) == 120


def test_truth():
    names = [f"train/beach/{number}" for number in range(200)]

    def share(concept):
        return np.mean([scenes.is_present(name, concept) for name in names])

    assert 0 < share("black heart") < 0.25 < 0.6 < share("yellow circles")
    assert "purple circle" in scenes.decoys("beach")
    assert scenes.is_present(names[0], "sand") is None


def test_every_drawn_shape_has_a_truth():
    for name, phrases in scenes.CLASSES.items():
        picture = f"train/{name}/0"
        present = {phrase: phrase in scenes.contents(picture) for phrase in phrases}
        assert {phrase: scenes.is_present(picture, phrase) for phrase in phrases} == present
    assert scenes.is_present("train/beach/0", "purple crosses") is False
