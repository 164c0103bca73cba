from types import SimpleNamespace

import pytest
import torch

from ulcbm_lib.method.augmentation import (
    Paste,
    free_window,
    paste_patch,
    plan_pastes,
    rare_concepts,
)
from ulcbm_lib.method.losses import Pools

SIZE, THRESHOLD = (60, 40), 0.5
POOLS = Pools.of(torch.eye(5), [[0, 1, 2], [2, 3, 4]])
CLASSES, TRAINING = torch.arange(60) % 2, torch.arange(40)


def random_boxes(seed):
    generator = torch.Generator().manual_seed(seed)
    corner = torch.rand(60, 3, 3, 2, generator=generator) * 0.7
    scores = torch.rand(60, 3, 3, 1, generator=generator).sort(dim=2, descending=True).values * 0.6
    return torch.cat([corner, corner + 0.3, scores], dim=3)


def plan(boxes, limit=None, seed=0, size=SIZE, cropped=False):
    settings = SimpleNamespace(rare_quantile=1, target_quantile=1, max_images=limit)
    given = TRAINING, CLASSES, POOLS, boxes, THRESHOLD, lambda _: size, settings
    return plan_pastes(*given, torch.Generator().manual_seed(seed), cropped)


def lacking(boxes):
    counts = POOLS.spread(boxes[:40, :, 0, 4] >= THRESHOLD, CLASSES[:40]).sum(dim=0)
    return (counts.max() - counts) * (counts > 0)


@pytest.mark.parametrize("seed", range(5))
def test_some_are_pasted_and_no_window_touches_a_reliable_box(seed):
    boxes = random_boxes(seed)
    pastes, skipped = plan(boxes)
    assert len(pastes) > 10
    assert len(pastes) + skipped.total() == lacking(boxes).sum()
    labels = POOLS.spread(boxes[:, :, 0, 4] >= THRESHOLD, CLASSES)
    for paste in pastes:
        left, top, right, bottom = paste.window
        assert 0 <= left < right <= SIZE[0] and 0 <= top < bottom <= SIZE[1]
        for box in boxes[paste.target].flatten(0, 1):
            x0, y0, x1, y1 = box[:4] * torch.tensor(SIZE * 2)
            assert box[4] < THRESHOLD or right <= x0 or x1 <= left or bottom <= y0 or y1 <= top
        assert paste.source in TRAINING and paste.target in TRAINING
        assert labels[paste.source, paste.concept] and not labels[paste.target, paste.concept]
        assert POOLS.mask[CLASSES[paste.target], paste.concept]


@pytest.mark.parametrize("size", [(61, 40), (40, 61), (40, 40)])
def test_a_centre_crop_hides_no_window(size):
    def hidden(cropped):
        pastes, _ = plan(random_boxes(0), size=size, cropped=cropped)
        assert len(pastes) > 10
        corners = torch.tensor([paste.window for paste in pastes]).view(-1, 2)
        return bool(((corners - torch.tensor(size) / 2).abs() > 20).any())

    assert not hidden(cropped=True)
    assert hidden(cropped=False) == (size != (40, 40))


def test_full_images_end_the_search_and_are_counted():
    boxes = random_boxes(0)
    boxes[:, 1, 0] = torch.tensor([0, 0, 1, 1, 0.9])
    assert plan(boxes) == ([], {"no room": lacking(boxes).sum()})


def test_the_cap_is_shared_among_the_rare_concepts():
    pastes, skipped = plan(random_boxes(0), limit=3)
    assert len({paste.concept for paste in pastes}) == 3
    assert skipped == {"over the cap": lacking(random_boxes(0)).sum() - 3}


def test_the_seed_fixes_the_plan():
    assert plan(random_boxes(0)) == plan(random_boxes(0)) != plan(random_boxes(0), seed=1)


def test_the_only_free_window_is_found():
    occupied = [(0, 0, 20, 8), (0, 13, 20, 20), (0, 0, 3, 20), (8, 0, 20, 20)]
    assert free_window((20, 20), occupied, torch.Generator()) == (3, 8, 8, 13)
    assert free_window((20, 20), [*occupied, (6, 0, 9, 20), (0, 11, 9, 13)], torch.Generator()) == (
        3,
        8,
        6,
        11,
    )
    assert free_window((20, 20), [*occupied, (5, 0, 6, 20)], torch.Generator()) is None


def test_the_rarest_seen_concepts_are_raised_to_the_median():
    assert rare_concepts(torch.tensor([0, 2, 9, 10, 11, 30]), 0.1, 0.5).tolist() == [0, 8] + [0] * 4


def test_a_paste_changes_the_window_alone():
    target, source = torch.full((3, 10, 12), 7).byte(), torch.zeros(3, 20, 20).byte()
    source[:, 4:10, 2:6] = 200
    result = paste_patch(target, source, Paste(0, 0, (2, 4, 6, 10), 1, (8, 1, 11, 3)))
    assert (target == 7).all()
    target[:, 1:3, 8:11] = 200
    assert torch.equal(result, target)


def test_the_drawn_windows_are_exactly_the_free_ones():
    generator = torch.Generator().manual_seed(0)
    drawn = {free_window((8, 8), [(3, 2, 5, 6)], generator)[:2] for _ in range(600)}
    taken = torch.zeros(8, 8, dtype=torch.bool)
    taken[2:6, 3:5] = True
    assert drawn == {
        (x, y) for x in range(7) for y in range(7) if not taken[y : y + 2, x : x + 2].any()
    }
