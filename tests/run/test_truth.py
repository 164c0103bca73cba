from ulcbm_lib.data import scenes
from ulcbm_lib.data.options import Subset
from ulcbm_lib.data.spec import Source
from ulcbm_lib.run.truth import Benchmark


def test_the_places_and_covers_of_scenes_lie_on_what_was_drawn():
    dataset = scenes.load(Source(subset=Subset(classes=2, train_per_class=1, test_per_class=4)))
    study = Benchmark.of(dataset, scenes.SPEC, Source())
    assert study.listed.sum(dim=1).tolist() == [4, 4]
    for image, column in zip(*(study.seen.known == 1).nonzero(), strict=True):
        place = tuple((study.seen.places[image, column, 0] * scenes.SIDE).astype(int).tolist())
        colour = scenes.COLOURS[study.concepts[column].split()[0]]
        assert dataset.test.pictures[image].open().getpixel(place) == colour
        hidden = study.seen.hidden[image, column]
        assert study.covered[image].open().getpixel(place) == ((128,) * 3 if hidden else colour)
