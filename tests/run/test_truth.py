import pytest
import torch

from ulcbm_lib.data import scenes
from ulcbm_lib.errors import InputError
from ulcbm_lib.run import inputs, truth
from ulcbm_lib.run.profile import load_settings


def test_the_truth_of_scenes_is_what_was_drawn():
    dataset = scenes.generate(2, 6, 1)
    concepts = [*scenes.CLASSES["beach"], "purple circle", "sand"]
    found = truth.audited(dataset, None, concepts, [range(7), [2, 3]])
    assert found.known[:6, 5:].tolist() == [[0, -1]] * 6
    assert (found.known[6:, 2:] == -1).all()
    assert found.decoys.nonzero().tolist() == [[image, 5] for image in range(6)]
    assert torch.equal(found.places.isfinite().all(dim=3)[..., 0], found.known == 1)
    for image, slot in (found.known[:6] == 1).nonzero().tolist():
        place = (found.places[image, slot, 0] * scenes.SIDE).long().tolist()
        pixel = dataset.train.pictures[image].open().getpixel(tuple(place))
        assert pixel == scenes.COLOURS[concepts[slot].split()[0]]


def test_cub_gives_every_class_all_its_colour_attributes(tmp_path, write_cub):
    data = write_cub(tmp_path, train=1, test=1)
    dataset = inputs.load_dataset("cub", load_settings("demo"), data)
    (data / "cub" / "class_concepts.csv").write_text(
        "class,has_size::small,has_under_tail_color::buff,has_primary_color::black\n"
        "beach,1,1,0\ngarden,1,0,0\nnight,0,1,1\n"
    )
    found = truth.audited(dataset, data, [], [])
    assert (found.concepts, found.members) == (["buff under tail", "black plumage"], [[0, 1]] * 3)
    assert found.known.tolist() == [[1, 0], [0, 0], [1, 1]]
    (data / "cub" / "class_concepts.csv").write_text("class,a,b\nbeach,1,0\ngarden,1,0\nnight,0,1")
    with pytest.raises(InputError, match="appendix=none"):
        truth.audited(dataset, data, [], [])
