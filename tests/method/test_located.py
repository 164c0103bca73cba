"""`located` on generated features, in which a head and a tail each fill four cells of the grid."""

import pytest
import torch
import torch.nn.functional as F
from sklearn.metrics import roc_auc_score

from ulcbm_lib.method.concept_truth import aucs
from ulcbm_lib.method.located.colours import NAMES, swatch_shares
from ulcbm_lib.method.located.familiar import Familiar
from ulcbm_lib.method.located.layers import Design, train_head
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.training import train_located
from ulcbm_lib.method.presence import false_presence

CONCEPTS = ["red head", "blue head", "red tail", "blue tail", "long horns", "green tail"]
LISTED = torch.tensor([[1, 0, 0, 1, 1, 0], [0, 1, 1, 0, 0, 1]]).bool()  # the last two are planted
RGB = torch.tensor([[0.86, 0.12, 0.12], [0.12, 0.27, 0.86]])


class Animals:
    def __init__(self, count, seed):
        self.generator = torch.Generator().manual_seed(seed)
        self.classes, self.sample_keys = (
            torch.arange(count) % 2,
            torch.randperm(count, generator=self.generator),
        )
        self.corners = torch.randint(8, (count, 2, 2), generator=self.generator) + torch.tensor(
            [[0], [10]]
        )
        self.noise = 0.1 * torch.randn(count, 401, 8, generator=self.generator)

    def headless(self, image):
        return int(image >= 30)

    def boxes(self, image):
        return torch.cat([self.corners[image], self.corners[image] + 2], dim=1) / 20

    def draw(self, image, parts=(0, 1)):
        grid = F.pad(torch.zeros(20, 20, 8), (0, 48), value=0.5)
        for part in parts[self.headless(image) :]:
            x, y = self.corners[image, part]
            grid[y : y + 2, x : x + 2, part] = 3
            grid[y : y + 2, x : x + 2, 8:] = RGB[(self.classes[image] + part) % 2].repeat(16)
        return F.pad(grid.flatten(0, 1), (0, 0, 1, 0)) + F.pad(self.noise[image], (0, 48))

    def patches(self, images, parts=(0, 1)):
        yield torch.stack([self.draw(image, parts) for image in images])

    def texts(self, nouns):
        return torch.tensor([[noun == "head", noun == "tail"] for noun in nouns]).float()

    def proposals(self, images):
        yield torch.stack(
            [
                torch.cat(
                    [self.boxes(image), torch.tensor([8.0 - 8 * self.headless(image), 8]).diag()],
                    dim=1,
                )
                for image in images
            ]
        )


def train(animals, **more):
    return train_located(
        animals, animals.classes, CONCEPTS, LISTED, design=Design(altered=False), **more
    )


@pytest.fixture(scope="module")
def trained():
    return train(Animals(40, 0))


def test_planted_parts_and_colours_are_rejected(trained):
    assert (trained.concepts, trained.unverified) == (CONCEPTS[:4], [])
    assert trained.outcomes[0]["long horns"] == "part not found"
    assert trained.outcomes[1]["green tail"] == "colour not seen"


def test_concepts_are_read_from_their_own_part_and_point_to_it(trained):
    new = Animals(10, 1)
    seen = trained.model.read(new.patches(range(10)))
    assert torch.equal(seen.probability >= 0.5, LISTED[new.classes, :4])
    assert torch.equal(trained.model.probabilities(seen).argmax(dim=1), new.classes)
    drawn = torch.stack([new.boxes(image)[[0, 0, 1, 1]] for image in range(10)])
    torch.testing.assert_close(seen.boxes, drawn, atol=0.03, rtol=0)


def test_a_missing_part_is_uncertain_and_gives_the_class_nothing(trained):
    new = Animals(10, 1)
    whole, headless = (
        trained.model.read(new.patches(range(10), parts)) for parts in ((0, 1), (1,))
    )
    assert (headless.probability[:, :2] < 0.5).all() and headless.boxes[:, :2].isnan().all()
    assert (headless.uncertainty[:, :2] > 0.8).all()
    torch.testing.assert_close(
        headless.uncertainty[:, 2:], whole.uncertainty[:, 2:], atol=0.1, rtol=0
    )
    swapped = whole.corrected(LISTED[1 - new.classes, :4].long())
    assert torch.equal(trained.model.probabilities(swapped).argmax(dim=1), 1 - new.classes)


def test_the_bound_holds_where_people_disagree_and_leaves_the_classes_alone():
    """People deny a third of the true concepts at random, which no model can foresee."""

    def answers(own):
        agreed = torch.rand(len(own.sample_keys), 6, generator=own.generator) > 1 / 3
        return (agreed & (torch.arange(6) < 4)).long().where(LISTED[own.classes], -1)

    risks = []
    for seed in range(20):
        animals, new = Animals(30, seed), Animals(30, 100 + seed)
        sheet, truth = answers(animals), answers(new)[:, :4]
        given = animals, animals.classes, CONCEPTS, LISTED, sheet
        models = [
            train_located(*given, own, design=Design(detector=False)).model
            for own in (None, (sheet, 0.1))
        ]
        free, bounded = (model.read(new.patches(range(30))) for model in models)
        risks.append(
            [false_presence(own.probability >= 0.5, truth).mean() for own in (free, bounded)]
        )
        assert torch.equal(models[0].probabilities(free), models[1].probabilities(bounded))
    free, bounded = torch.tensor(risks).mean(dim=0)
    assert free > 0.2 and 0.02 < bounded < 0.11


def test_at_most_a_twentieth_of_familiar_images_is_flagged():
    draws = F.normalize(
        2 + torch.randn(300, 80, 16, generator=torch.Generator().manual_seed(0)), dim=2
    )
    flagged = torch.stack([Familiar.of(own[:49]).flags(own[49:]) for own in draws])
    assert 0.025 < flagged.double().mean() <= 0.05
    assert Familiar.of(draws[0]).flags(-draws[1]).all()


@pytest.mark.parametrize(
    ("text", "part", "colours"),
    [
        ("long, black bill", "bill", ["black"]),
        ("black and white stripes", "stripe", ["black", "white"]),
        ("blue-gray wings with bars", "wing", ["blue,grey"]),
        ("webbed feet", "foot", []),
        ("grass", "grass", []),
    ],
)
def test_a_phrase_is_a_part_and_its_colours(text, part, colours):
    assert (read_phrase(text).part, read_phrase(text).colours) == (part, colours)


def test_pixels_get_their_colours_names():
    pixels = torch.tensor([[0.9, 0.1, 0.1], [0.05, 0.05, 0.05], [0.95, 0.85, 0.1]]).repeat(1, 16)
    assert [NAMES[i] for i in swatch_shares(pixels).argmax(dim=1)] == ["red", "black", "yellow"]


def test_the_aucs_are_scikit_learns_and_the_class_alone_gets_a_half():
    generator = torch.Generator().manual_seed(0)
    known, classes = torch.randint(-1, 2, (200, 3), generator=generator), torch.arange(200) % 4
    scores = (known + torch.randn(200, 3, generator=generator)).round()
    each = [
        roc_auc_score(own[own >= 0], s[own >= 0]) for own, s in zip(known.T, scores.T, strict=True)
    ]
    assert aucs(scores, known, classes)["auc"] == pytest.approx(sum(each) / 3)
    assert aucs(classes[:, None].expand(-1, 3).float(), known, classes)["within_class_auc"] == 0.5


def test_a_class_of_five_images_is_learnt_beside_one_of_two_hundred():
    generator = torch.Generator().manual_seed(0)
    classes = (torch.arange(205) >= 200).long()
    evidence = 0.2 * (2 * classes[:, None] - 1 + torch.randn(205, 2, generator=generator))
    head = train_head(evidence, classes, torch.zeros(2, 2), torch.arange(2), generator)
    new = 0.2 * (1 + torch.randn(500, 2, generator=generator))
    assert head(new).argmax(dim=1).double().mean() > 0.8
