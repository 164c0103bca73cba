import shutil

import numpy as np
import pytest
from PIL import Image

from ulcbm_lib.data import awa2
from ulcbm_lib.data.spec import Source
from ulcbm_lib.errors import InputError


@pytest.fixture
def root(tmp_path):
    """Two classes of ten generated pictures, in the publisher's layout."""
    folder = tmp_path / awa2.FOLDER
    for label, name in enumerate(["antelope", "grizzly+bear"]):
        images = folder / "JPEGImages" / name
        images.mkdir(parents=True)
        for number in range(10):
            Image.new("RGB", (9, 7), (20 * number, 200 * label, 0)).save(images / f"{number}.jpg")
        shutil.copy(images / "0.jpg", images / "copy.jpg")
        (images / "._0.jpg").write_text("not a picture")
    predicates = ["smelly", *reversed(" ".join(awa2.GROUPS.values()).split())]
    for file, names in ("classes", ["antelope", "grizzly+bear"]), ("predicates", predicates):
        lines = [f"{number:6}\t{name}\n" for number, name in enumerate(names, start=1)]
        (folder / f"{file}.txt").write_text("".join(lines))
    matrix = [[name in own for name in predicates] for own in (["horns", "smelly"], ["claws"])]
    np.savetxt(folder / "predicate-matrix-binary.txt", matrix, fmt="%d")
    return tmp_path


def test_a_fifth_tests_and_no_picture_is_in_both_splits(root):
    dataset = awa2.read(root, None)
    assert dataset.class_names == ["antelope", "grizzly bear"]
    assert (len(dataset.train), dataset.test.classes) == (16, [0, 0, 1, 1])
    assert len({p.digest for p in [*dataset.train.pictures, *dataset.test.pictures]}) == 20


def test_the_visible_concepts_are_found_by_name(root):
    found = awa2.attributes(root, ["antelope", "grizzly bear"])
    assert (len(found.names), len(set(found.groups))) == (45, 15)
    labels = found.labels(awa2.read(root, None).test)
    assert [found.names[concept] for concept in labels.nonzero()[1]] == ["horns"] * 2 + [
        "claws"
    ] * 2


def test_a_class_without_images_is_left_out_and_the_others_keep_their_concepts(root):
    for path in (root / awa2.FOLDER / "JPEGImages" / "antelope").iterdir():
        path.unlink()
    dataset = awa2.SPEC.load(Source(root))
    found = awa2.SPEC.attributes(dataset, Source(root))
    assert (dataset.class_names, dataset.test.classes) == (["grizzly bear"], [0, 0])
    assert [found.names[c] for c in found.labels(dataset.test).nonzero()[1]] == ["claws"] * 2


def test_missing_images_say_where_to_get_them(root):
    shutil.rmtree(root / awa2.FOLDER / "JPEGImages")
    with pytest.raises(InputError, match="AwA2 lacks images in .*JPEGImages. Unpack AwA2-data.zip"):
        awa2.read(root, None)
