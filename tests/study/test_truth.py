import pytest

from ulcbm_lib.data import cub, scenes
from ulcbm_lib.data.options import Subset
from ulcbm_lib.data.spec import Source
from ulcbm_lib.errors import InputError
from ulcbm_lib.study import truth
from ulcbm_lib.study.sightings import Trialled


def test_the_truth_of_scenes_is_what_was_drawn():
    dataset = scenes.load(Source(subset=Subset(classes=2, train_per_class=6, test_per_class=1)))
    concepts = [*scenes.CLASSES["beach"], "purple circle", "sand"]
    found = truth.audited(dataset, scenes.SPEC, Source(), concepts, [range(7), [2, 3]])
    assert found.known[:6, 5:].tolist() == [[0, -1]] * 6
    assert (found.known[6:, 2:] == -1).all()
    assert found.decoys.nonzero().tolist() == [[image, 5] for image in range(6)]


def test_the_places_and_covers_of_scenes_lie_on_what_was_drawn():
    dataset = scenes.load(Source(subset=Subset(classes=2, train_per_class=1, test_per_class=4)))
    study = Trialled.of(dataset, scenes.SPEC, Source())
    assert study.listed.sum(dim=1).tolist() == [4, 4]
    for image, column in zip(*study.seen.known.nonzero(), strict=True):
        place = tuple((study.seen.places[image, column, 0] * scenes.SIDE).astype(int).tolist())
        colour = scenes.COLOURS[study.concepts[column].split()[0]]
        assert dataset.test.pictures[image].open().getpixel(place) == colour
        hidden = study.seen.hidden[image, column]
        assert study.covered[image].open().getpixel(place) == ((128,) * 3 if hidden else colour)


def test_cub_gives_every_class_all_its_colour_attributes(tmp_path, write_cub):
    data = write_cub(tmp_path, train=1, test=1)
    dataset = cub.load(Source(data))
    (data / "cub" / "class_concepts.csv").write_text(
        "class,has_size::small,has_under_tail_color::buff,has_primary_color::black\n"
        "beach,1,1,0\ngarden,1,0,0\nnight,0,1,1\n"
    )
    found = truth.audited(dataset, cub.SPEC, Source(data), [], [])
    assert (found.concepts, found.members) == (["buff under tail", "black plumage"], [[0, 1]] * 3)
    assert found.known.tolist() == [[1, 0], [0, 0], [1, 1]]
    (data / "cub" / "class_concepts.csv").write_text("class,a,b\nbeach,1,0\ngarden,1,0\nnight,0,1")
    with pytest.raises(InputError, match="appendix=none"):
        truth.audited(dataset, cub.SPEC, Source(data), [], [])
