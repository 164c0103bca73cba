"""`located` on generated features. A head, a tail and a lesion each fill four cells of the grid."""

import pytest
import torch
import torch.nn.functional as F

from ulcbm_lib.method.located.bound import Bound
from ulcbm_lib.method.located.cells import Whitening, cells_of
from ulcbm_lib.method.located.classes import train_class_layer
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.cutout import after_changes
from ulcbm_lib.method.located.found import covers_for, overlaps
from ulcbm_lib.method.located.losses import MapLabels, train_maps
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.method.located.on_part import on_part
from ulcbm_lib.method.located.readers import colour_labels, has_colour
from ulcbm_lib.method.located.task import Task
from ulcbm_lib.method.located.training import Kept, train_located
from ulcbm_lib.method.presence import false_presence

CONCEPTS = ["red head", "blue head", "red tail", "blue tail", "horns", "green tail"]
LISTED = torch.tensor([[1, 0, 0, 1, 1, 0], [0, 1, 1, 0, 0, 1]]).bool()  # the last two are planted
RGB = torch.tensor([[0.86, 0.12, 0.12], [0.12, 0.27, 0.86], [0.5, 0.5, 0.5]])
HEAD, TAIL, LESION = range(3)
CONFIG = Config(cutout=(), steps=100, learning_rate=0.05, weight_decay=0.3)


class Animals:
    """`lesions` says which have one."""

    def __init__(self, count, seed, lesions=None, parts=(HEAD, TAIL)):
        self.generator = torch.Generator().manual_seed(seed)
        self.classes = torch.arange(count) % 2
        self.sample_keys = torch.randperm(count, generator=self.generator)
        quarters = torch.tensor([[0, 0], [10, 10], [0, 10]])
        self.corners = torch.randint(8, (count, 3, 2), generator=self.generator) + quarters
        self.noise = 0.1 * torch.randn(count, 401, 8, generator=self.generator)
        self.shows = torch.tensor([part in parts for part in range(3)]).repeat(count, 1)
        self.shows[:, LESION] = False if lesions is None else lesions

    def boxes(self, image):
        return torch.cat([self.corners[image], self.corners[image] + 2], dim=1) / 20

    def draw(self, image):
        grid = F.pad(torch.zeros(20, 20, 8), (0, 48), value=0.5)
        for part in self.shows[image].nonzero()[:, 0]:
            x, y = self.corners[image, part]
            grid[y : y + 2, x : x + 2, part] = 3
            colour = 2 if part == LESION else (self.classes[image] + part) % 2
            grid[y : y + 2, x : x + 2, 8:] = RGB[colour].repeat(16)
        return F.pad(grid.flatten(0, 1), (0, 0, 1, 0)) + F.pad(self.noise[image], (0, 48))

    def patches(self, images):
        yield torch.stack([self.draw(image) for image in images])

    def all(self):
        return next(self.patches(range(len(self.classes))))

    def texts(self, nouns):
        return torch.tensor([[noun == "head", noun == "tail"] for noun in nouns]).float()

    def proposals(self, images):
        scores = (8.0 * self.shows[images, :2]).diag_embed()
        yield torch.cat([torch.stack([self.boxes(image)[:2] for image in images]), scores], dim=2)


def task_of(animals, answers=None, concepts=CONCEPTS, listed=LISTED):
    blank = torch.full((len(animals.classes), len(concepts)), -1)
    return Task(animals.classes, concepts, listed, blank if answers is None else answers)


def animals(seed=0):
    some = Animals(40, seed)
    some.shows[30:, HEAD] = False
    return some


@pytest.fixture(scope="module")
def trained():
    return train_located(animals(), task_of(animals()), CONFIG)


def centres(output, concept):
    boxes = torch.tensor([boxes_of(logits[concept], CONFIG)[0] for logits in output.logits])
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def test_planted_parts_and_colours_are_rejected(trained):
    assert trained.named == CONCEPTS[:4]
    assert trained.outcomes[0]["horns"].kind == "part not found"
    assert trained.outcomes[1]["green tail"].kind == "colour not seen"


def test_concepts_are_read_from_their_own_part_and_point_to_it(trained):
    new = Animals(10, 1)
    output = trained.model.concepts(new.all())
    assert torch.equal(output.probability[:, :4] >= 0.5, LISTED[new.classes, :4])
    assert torch.equal(trained.model(new.all())[0].argmax(dim=1), new.classes)
    for concept, part in enumerate([HEAD, HEAD, TAIL, TAIL]):
        drawn = (new.corners[:, part] + 1) / 20
        torch.testing.assert_close(centres(output, concept), drawn, atol=0.03, rtol=0)


def test_a_missing_part_is_uncertain_and_the_others_stay(trained):
    whole, headless = (
        trained.model.concepts(Animals(10, 1, parts=parts).all()) for parts in ((0, 1), (1,))
    )
    assert (headless.probability[:, :2] < 0.5).all()
    assert (headless.uncertainty[:, :2] > 0.8).all()
    torch.testing.assert_close(
        headless.probability[:, 2:4], whole.probability[:, 2:4], atol=0.1, rtol=0
    )


def test_an_outcome_does_not_depend_on_the_other_phrases(trained):
    more = ["red head with a crest", "long red head", "no tail", "tail colour", "red heads"]
    more += ["long tail", "tail"]
    listed = torch.cat([LISTED, torch.tensor([[True] * 7, [False] * 7])], dim=1)
    longer = train_located(animals(), task_of(animals(), None, CONCEPTS + more, listed), CONFIG)
    assert [longer.outcomes[0].pop(phrase) for phrase in more] == [
        ("shortened", "red head"),
        ("shortened", "red head"),
        ("negation", ""),
        ("says nothing", ""),
        ("verified", "red head"),
        ("not checked", ""),
        ("in every class", ""),
    ]
    assert (longer.outcomes, longer.named) == (trained.outcomes, trained.named)


def test_a_class_is_not_taught_to_lack_a_colour_that_fills_its_part():
    """Every head is red, and only the first class lists that."""
    red, new = Animals(40, 0), Animals(20, 1)
    task = task_of(red, None, ["red head", "head"], torch.tensor([[True, False], [False, True]]))
    for some in red, new:
        some.classes = 0 * some.classes
    red.noise[1::2, :, 4] += 1
    new.noise[:, :, 4] += 1  # so they look like the second class
    assert (train_located(red, task, CONFIG).model(new.all())[1][:, 0] >= 0.5).all()


@pytest.mark.parametrize(("noes", "outcome", "asserted"), [(1, "verified", 1), (3, "denied", 0)])
def test_a_class_moves_only_as_answers_add_up(noes, outcome, asserted):
    answers = torch.full((40, 6), -1)
    answers[: 2 * noes : 2, 0] = 0
    after = train_located(animals(), task_of(animals(), answers), CONFIG, keep_all=True)
    assert after.outcomes[0]["red head"].kind == outcome
    share = (after.model(Animals(20, 1).all())[1][::2, 0] >= 0.5).float().mean()
    assert share == asserted


def test_found_concepts_point_at_what_tells_the_classes_apart():
    sick, new = (Animals(n, n, torch.arange(n) % 2 == 1, parts=()) for n in (40, 20))
    found = train_located(sick, task_of(sick, None, [], LISTED[:, :0]), CONFIG)
    assert found.found_in.count(1) == 1  # its two maps are at one place
    output, lesion = found.model.concepts(new.all()[1::2]), found.found_in.index(1)
    drawn = (new.corners[1::2, LESION] + 1) / 20
    torch.testing.assert_close(centres(output, lesion), drawn, atol=0.03, rtol=0)
    assert torch.equal(found.model(new.all())[0].argmax(dim=1), new.classes)

    kept = found.model.concepts.found[[lesion]]
    task = task_of(sick, None, [], LISTED[:, :0])
    again = train_located(sick, task, CONFIG, seed=1, kept=Kept(kept, [1]))
    repeats = overlaps(cells_of(sick.all()), again.model.concepts.found, kept, CONFIG) > 0.9
    assert repeats.sum() == 1
    assert torch.equal(again.model.concepts.found.weight[0], kept.weight[0])

    covers = torch.tensor(covers_for(sick, kept, CONFIG))[:, 0]  # the healthy ones get paint too
    lesions = torch.stack([sick.boxes(image)[LESION] for image in range(1, 40, 2)])
    assert (covers[1::2, :2] <= lesions[:, :2]).all() and (covers[1::2, 2:] >= lesions[:, 2:]).all()


def test_a_found_concept_keeps_to_its_place_where_every_cell_gives_the_class_away():
    sick, new = (Animals(n, n, torch.arange(n) % 2 == 1, parts=()) for n in (120, 20))
    for some in sick, new:
        some.noise[1::2, :, 5] += 1
        some.noise[:, :, LESION] *= 5
    found = train_located(sick, task_of(sick, None, [], LISTED[:, :0]), CONFIG)
    logits = found.model.concepts(new.all()[1::2]).logits[:, found.found_in.index(1)]
    assert ((logits > 0).sum(dim=1) <= 8).all()
    assert (logits.topk(4).values > 0).all()


def test_ten_times_the_images_make_a_map_surer():
    def weight_from(count):
        present = (torch.arange(count) % 2).float()[:, None]
        cells = present[:, None].expand(-1, 400, 1)
        white = Whitening(torch.tensor([0.5]), torch.eye(1))
        config = Config(steps=50, learning_rate=0.1, weight_decay=3)
        return float(train_maps(cells, MapLabels(present), white, config).weight)

    assert weight_from(1600) > 3 * weight_from(160) > 0


def test_a_labelled_concept_learns_its_place_from_yes_and_no():
    sick, new = (Animals(n, n, torch.arange(n) % 3 == 0) for n in (40, 21))
    answers, unlisted = sick.shows[:, LESION:].long(), LISTED[:, :1] & False
    taught = train_located(sick, task_of(sick, answers, ["no healthy skin"], unlisted), CONFIG)
    output = taught.model.concepts(new.all())
    assert torch.equal(output.probability[:, 0] >= 0.5, new.shows[:, LESION])
    drawn = (new.corners[::3, LESION] + 1) / 20
    torch.testing.assert_close(centres(output, 0)[::3], drawn, atol=0.03, rtol=0)


@pytest.mark.parametrize("part", [HEAD, LESION])
def test_boxes_decide_between_two_things_that_always_come_together(part):
    some = Animals(40, 0, torch.arange(40) % 3 == 0)
    some.shows[:, HEAD] = some.shows[:, LESION]
    boxes = torch.tensor([[image, 0, *some.boxes(image)[part]] for image in range(0, 30, 3)])
    task = Task(some.classes, ["it"], LISTED[:, :1] & False, some.shows[:, LESION:].long(), boxes)
    output = train_located(some, task, CONFIG).model.concepts(some.all()[30::3])
    torch.testing.assert_close(
        centres(output, 0), (some.corners[30::3, part] + 1) / 20, atol=0.03, rtol=0
    )


@pytest.mark.parametrize(
    ("noes", "outcome"),
    [([], "needs answers"), ([1, 5, 7], "needs answers"), ([2, 4, 8], "confirmed")],
)
def test_a_phrase_is_taught_only_with_answers_of_no_in_its_own_class(noes, outcome):
    """Every third animal has a lesion, and the even ones are of the first class."""
    sick, new = (Animals(n, n, torch.arange(n) % 3 == 0) for n in (40, 24))
    answers = torch.full((40, 1), -1)
    answers[[0, 6, 12]], answers[noes] = 1, 0
    taught = train_located(sick, task_of(sick, answers, ["odd skin"], LISTED[:, :1]), CONFIG)
    assert taught.outcomes[0]["odd skin"].kind == outcome
    assert taught.named == (["odd skin"] if outcome == "confirmed" else [])
    if taught.named:
        assert torch.equal(taught.model(new.all())[1][:, 0] >= 0.5, new.shows[:, LESION])


def test_answers_that_the_images_do_not_bear_out_teach_nothing():
    some = Animals(40, 0)
    answers = (torch.arange(40)[:, None] // 2 % 2).long()
    answers[28:] = -1
    taught = train_located(some, task_of(some, answers, ["odd skin"], LISTED[:, :1]), CONFIG)
    assert (taught.named, taught.outcomes[0]["odd skin"].kind) == ([], "not learnt")


@pytest.mark.parametrize(("alike", "outcome"), [(False, "verified"), (True, "part not found")])
def test_the_pixels_speak_for_a_part_that_scores_badly_if_they_agree_with_the_lists(alike, outcome):
    some = animals()
    task = task_of(some, None, CONCEPTS[:4], LISTED[:, :4])
    some.texts = lambda nouns: (
        Animals.texts(some, nouns)
        * torch.tensor(
            [[0.2 if noun == "tail" and place < 2 else 1] for place, noun in enumerate(nouns)]
        )
    )
    if alike:
        some.classes = 0 * some.classes  # so that every tail is blue
    assert train_located(some, task, CONFIG).outcomes[0]["blue tail"].kind == outcome


def test_a_class_has_weights_only_for_its_own_concepts_and_the_named_ones_weigh_most(trained):
    weight = trained.model.classes.weight
    own = torch.cat([LISTED[:, :4], F.one_hot(torch.tensor(trained.found_in)).T.bool()], dim=1)
    assert torch.equal(weight != 0, own)
    assert weight[:, :4].sum() > 2 * weight[:, 4:].sum()


def test_a_found_concept_knows_the_part_that_it_lies_on(trained):
    output = trained.model.concepts(animals().all()[:30])
    assert any(trained.found_on)
    for row, (label, part) in enumerate(zip(trained.found_in, trained.found_on, strict=True)):
        if part:
            drawn = (animals().corners[label:30:2, ["head", "tail"].index(part)] + 1) / 20
            near = (centres(output, 4 + row)[label::2] - drawn).abs().amax(dim=1) < 0.05
            assert near.float().mean() > 0.5


def test_a_found_concept_keeps_the_map_of_its_part(trained):
    cells = cells_of(animals().all()[:30])
    lies_there = on_part(trained.model.concepts.found(cells), trained.under(cells))
    for row, (label, part) in enumerate(zip(trained.found_in, trained.found_on, strict=True)):
        assert (lies_there[label::2, row].float().mean() > 0.5) == bool(part)


def test_a_found_concept_is_on_a_part_only_where_its_best_cell_is():
    found = torch.tensor([[[3.0, 1.0]], [[1.0, 3.0]]])
    part = torch.tensor([[[2.0, -2.0]], [[2.0, -2.0]]])
    assert on_part(found, part).tolist() == [[True], [False]]


def test_a_copy_lacks_a_part_only_if_nearly_all_of_it_is_gone():
    boxes = torch.tensor([[[0.1, 0.1, 0.3, 0.3], [0.1, 0.1, 0.6, 0.6], [0.7, 0.7, 0.9, 0.9]]])
    left, _ = after_changes(boxes, [(0, [[0, 0, 0.5, 0.5]], [0, 0, 0])])
    assert left.nan_to_num(-1).tolist() == [[0, -1, 1]]


def test_a_small_share_of_a_colour_counts_only_if_other_classes_have_less():
    usual = torch.tensor([[0.06, 0.06, 0.2, 0.02], [0.05, 0.01, 0.2, 0.0]])
    listed = torch.tensor([[True] * 4, [False] * 4])
    assert has_colour(usual, listed, CONFIG)[0].tolist() == [False, True, True, False]


def test_a_colour_is_taken_for_granted_only_if_most_classes_that_omit_it_have_it():
    listed = torch.tensor([[True], [True], [False], [False], [False]])
    task = Task(torch.arange(5), ["green leaf"], listed, torch.full((5, 1), -1))

    def without_label(shares):
        usual = torch.tensor(shares)[:, None]
        return colour_labels(task, listed, usual, usual, Config()).isnan()[:, 0].tolist()

    assert without_label([0.8, 0.8, 0.8, 0.8, 0.1]) == [False, False, True, True, False]
    assert without_label([0.8, 0.8, 0.8, 0.1, 0.1]) == [False] * 5


def test_an_image_with_no_trace_of_its_classs_colour_lacks_it_unless_a_person_saw_it():
    listed = torch.tensor([[True]])
    answers = torch.tensor([[-1], [-1], [1]])
    task = Task(torch.zeros(3, dtype=torch.long), ["blue square"], listed, answers)
    shares = torch.tensor([[0.5], [0.0], [0.0]])
    labels = colour_labels(task, listed, shares, torch.tensor([[0.5]]), Config())
    assert labels[:, 0].tolist() == [1, 0, 1]


def test_two_places_get_two_boxes_and_the_whole_image_none():
    logits = torch.zeros(20, 20)
    assert boxes_of(logits.flatten(), CONFIG) == []
    logits[2:4, 2:4], logits[14:16, 10:12] = 8, 8.3
    wanted = [[0.5, 0.7, 0.6, 0.8], [0.1, 0.1, 0.2, 0.2]]
    assert torch.allclose(
        torch.tensor(boxes_of(logits.flatten(), CONFIG)), torch.tensor(wanted), atol=0.01
    )


def test_the_bound_holds_where_people_disagree_and_spares_what_they_confirm():
    """People deny a third of the true tails at random, which no model can foresee, and no head."""

    def answers(own):
        agreed = torch.rand(len(own.classes), 6, generator=own.generator) > 1 / 3
        agreed[:, :2], agreed[:, 4:] = True, False
        return agreed.long().where(LISTED[own.classes], -1)

    risks, quick = [], Config(cutout=(), steps=30, learning_rate=0.1, weight_decay=0.1)
    for seed in range(8):
        some, new = Animals(30, seed), Animals(60, 100 + seed)
        sheet, truth = answers(some), answers(new)
        for bound in None, Bound(sheet, 0.1):
            taught = train_located(
                some, task_of(some, sheet), quick, bound=bound, find=lambda *_: []
            )
            assert taught.exempt == (CONCEPTS[:2] if bound else [])
            asserted = F.pad(taught.model(new.all())[1] >= 0.5, (0, 2))
            risks.append(false_presence(asserted, truth).mean())
            assert torch.equal(asserted[:, :2], LISTED[new.classes, :2])
    free, bounded = torch.tensor(risks).view(-1, 2).mean(dim=0)
    assert free > 0.12 and bounded < 0.1


def test_a_class_of_five_images_is_learnt_beside_one_of_two_hundred():
    generator = torch.Generator().manual_seed(0)
    classes = (torch.arange(205) >= 200).long()
    logits = 0.5 * (2 * classes[:, None] - 1 + torch.randn(205, 2, generator=generator))
    layer = train_class_layer(logits.sigmoid(), classes, torch.ones(2, 2).bool(), 2, Config())
    new = 0.5 * (1 + torch.randn(500, 2, generator=generator))
    assert layer(new.sigmoid()).argmax(dim=1).double().mean() > 0.8
