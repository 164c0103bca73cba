from itertools import combinations

import numpy as np

from ulcbm_lib.data import digits
from ulcbm_lib.data.options import Subset
from ulcbm_lib.data.spec import Source


def test_three_digits_decide_the_class():
    assert max(len(set(a) & set(b)) for a, b in combinations(digits.CLASSES, 2)) == 2


def test_labels_and_quadrants_match_the_pixels():
    split = digits.load(Source(subset=Subset(train_per_class=10, test_per_class=1))).train
    labels = digits.ATTRIBUTES.labels(split)
    assert set(labels.sum(axis=1)) == {3, 4}
    for picture, label, row in zip(split.pictures, split.classes, labels, strict=True):
        assert {str(digit) for digit in np.flatnonzero(row)} <= set(digits.CLASSES[label])
        brightest = np.array(picture.open()).reshape(2, 28, 2, 28, 3).max(axis=(1, 3)).reshape(4, 3)
        for digit, colour in zip(picture.name[-4:], brightest, strict=True):
            expected = 0 if digit == "-" else digits.COLOURS[int(digit) // 2]
            assert np.allclose(colour / max(colour.max(), 1), expected, atol=0.02)


def test_no_handwriting_is_in_both_splits():
    def images(part):
        labels, image = digits.bundled(part)
        return {image(row).tobytes() for row in range(len(labels))}

    assert not images("train") & images("test")
