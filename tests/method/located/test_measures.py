"""The measures of `concept_truth`, on examples that are worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.metrics import roc_auc_score

from ulcbm_lib.data.spec import GroundTruth
from ulcbm_lib.method.concept_truth import Predictions, aucs, by_name, denied, follows, judged
from ulcbm_lib.method.located.classes import ClassLayer, reasons_among
from ulcbm_lib.method.located.novelty import NoveltyDetector

NAN = float("nan")
CLASSES, EVERY = torch.tensor([0, 0, 1, 1]), torch.ones(4, dtype=torch.bool)
KNOWN = np.array([[1, 1], [0, 1], [1, 0], [0, -1]])
SAID = Predictions(
    torch.tensor([0, 0, 1, 0]),
    torch.tensor([[0.9, 0.8], [0.6, 0.3], [0.2, 0.4], [0.4, 0.7]]),
    torch.tensor([[0.7, 0.9], [0.1, 0.0], [0.0, 0.0], [0.0, 0.2]]),
    torch.tensor([0.1, 0.1, 0.3, 0.3]).repeat(4, 2, 1),
)


def test_the_measures_of_four_images():
    """It asserts the first concept in images 0 and 1, and the second in 0 and 3."""
    places = np.array([[0.25, 0.2], [0.5, 0.2], [NAN, NAN], [NAN, NAN]])[:, None, None]
    hidden = np.tile([True, False], (4, 1))
    truth = GroundTruth(KNOWN, places.repeat(2, 1), np.full((4, 2), 0.1), np.zeros((4, 4)), hidden)
    assert judged(SAID, truth, CLASSES, EVERY) == pytest.approx(
        {
            "accuracy": 3 / 4,
            "auc": (2 / 4 + 1 / 2) / 2,
            "within_class_auc": 1 / 2,
            "asserted_precision": 2 / 3,
            "asserted_recall": 2 / 4,
            "ghost_rate": 1 / 2,
            "spared_rate": 1 / 2,
            "pointing": 2 / 3,
        }
    )


@pytest.mark.parametrize(("left", "pointing"), [(0.23, 1), (0.25, 0)])
def test_a_box_points_within_a_margin_of_any_of_peoples_boxes(left, pointing):
    regions = np.full((4, 2, 2, 4), NAN)
    regions[0, 0] = [[0.8, 0.8, 0.9, 0.9], [left, 0.1, 0.5, 0.5]]
    assert judged(SAID, GroundTruth(KNOWN, regions=regions), CLASSES, EVERY)["pointing"] == pointing


def test_whether_the_class_follows_from_what_is_shown():
    """The log-odds of class 0 are 1 + 6 e + 2 e', where e is a probability less one half."""
    layer = ClassLayer(torch.tensor([[6.0, 2], [0, 0]]), torch.tensor([1.0, 0]), 1)
    trained = SimpleNamespace(model=SimpleNamespace(classes=layer), named=["first"])
    found = follows(trained, torch.tensor([[1, 1], [0.4, 0.6], [0.45, 0.45]]))
    assert found["stable"].tolist() == [True, False, False]
    assert found["reasons_matter"].tolist() == [True, True, False]
    assert found["named_share"].tolist() == [0.75, 0, 0]
    assert found["named_first"].tolist() == [True, False, False]


def test_named_reasons_come_first_and_leave_a_place_for_a_found_one():
    support = [1, 2, 3, 4, 5, 9, 8, 7]
    named = [True] * 5 + [False, True, True]
    seen = [True] * 6 + [False, True]
    assert reasons_among(support, seen, named) == [7, 4, 3, 2, 5]
    assert reasons_among([0, *support[1:5]], seen[:5], named[:5]) == [4, 3, 2, 1]


def test_the_precision_of_reasons_counts_only_those_that_are_shown_and_answered():
    reasons = torch.tensor([[1, 0], [1, 1], [0, 0], [0, 1]]).bool()
    found = judged(SAID._replace(reasons=reasons), GroundTruth(KNOWN), CLASSES, EVERY)
    assert found["reason_precision"] == pytest.approx(2 / 3)


def test_the_precision_of_what_is_missing_counts_only_what_is_denied_and_answered():
    missing = torch.tensor([[0, 0], [1, 1], [0, 1], [1, 1]]).bool()
    said = SAID._replace(denied={"missing_precision": missing})
    assert judged(said, GroundTruth(KNOWN), CLASSES, EVERY)["missing_precision"] == 3 / 4


@pytest.mark.parametrize(("below", "expected"), [(0.1, [0, 1, 0, 0]), (0.5, [0, 1, 1, 0])])
def test_a_model_denies_the_named_concepts_of_its_rival(below, expected):
    layer = ClassLayer(torch.tensor([[4.0, 0, 0, 0], [0, 4, 4, 4]]), torch.zeros(2), 1)
    trained = SimpleNamespace(model=SimpleNamespace(classes=layer), named=["a", "b", "c"])
    assert denied(trained, torch.tensor([[0.9, 0.05, 0.3, 0]]), below)[0].tolist() == expected


def test_a_shortened_phrase_never_counts_as_asserted():
    trained = SimpleNamespace(named=["grey wing", "black ears"], found_in=[0])
    stands_for = by_name(trained, ["grey wing", "gray wings", "long black ears", "horns"])
    assert (stands_for >= 0.5).int().tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert stands_for[2, 1] > 0


def test_the_aucs_are_scikit_learns_and_the_class_alone_gets_a_half():
    generator = torch.Generator().manual_seed(0)
    known, classes = torch.randint(-1, 2, (200, 3), generator=generator), torch.arange(200) % 4
    scores = (known + torch.randn(200, 3, generator=generator)).round()
    each = [
        roc_auc_score(own[own >= 0], s[own >= 0]) for own, s in zip(known.T, scores.T, strict=True)
    ]
    assert aucs(scores, known, classes)["auc"] == pytest.approx(sum(each) / 3)
    assert aucs(classes[:, None].expand(-1, 3).float(), known, classes)["within_class_auc"] == 0.5


def test_at_most_a_twentieth_of_familiar_images_is_flagged():
    draws = F.normalize(
        2 + torch.randn(300, 80, 16, generator=torch.Generator().manual_seed(0)), dim=2
    )
    flagged = torch.stack([NoveltyDetector.of(own[:49]).flags(own[49:]) for own in draws])
    assert 0.025 < flagged.double().mean() <= 0.05
    assert NoveltyDetector.of(draws[0]).flags(-draws[1]).all()


@pytest.mark.parametrize("count", [16, 60])
def test_new_subjects_are_flagged_no_more_often_than_is_promised(count):
    generator = torch.Generator().manual_seed(0)
    flagged = []
    for _ in range(30):
        subjects = torch.arange(count + 20).repeat_interleave(4)
        views = torch.randn(count + 20, 16, generator=generator)[subjects]
        views += 0.05 * torch.randn(views.shape, generator=generator)
        views = torch.nn.functional.normalize(views, dim=1)
        known = subjects < count
        flagged.append(NoveltyDetector.of(views[known], subjects[known]).flags(views[~known]))
    assert (count > 19) * 0.005 <= torch.cat(flagged).float().mean() <= 0.05
