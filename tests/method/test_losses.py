from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import normalize

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.losses import LOSSES, Pools, loss_curves, set_losses


def random_case(seed):
    """Uneven pools that share concepts, one of them a single concept, and many tied scores."""
    generator = torch.Generator().manual_seed(seed)
    texts = normalize(torch.randn(12, 5, generator=generator, dtype=torch.double))
    members = [torch.randperm(12, generator=generator)[:size].tolist() for size in (1, 2, 4, 7)]
    images = normalize(torch.randn(8, 5, generator=generator, dtype=torch.double))
    scores = torch.randint(1, 5, (8, 7), generator=generator).double() / 5
    return scores, images, torch.arange(8) % 4, texts, members


def plain_losses(chosen, image, label, texts, members):
    def sim(s):
        return 1 + float(image @ texts[s])

    def phi(s, t):
        return (1 - float(texts[s] @ texts[t])) / 2

    if not chosen:
        return dict.fromkeys(LOSSES, 1)
    pool = members[label]
    own = sum(sim(s) for s in chosen)
    rivals = sum(sim(s) for y, other in enumerate(members) if y != label for s in other)
    losses = {
        "dis_printed": 1 - own / rivals,
        "dis": 1 - own / (rivals / (len(members) - 1)),
        "cov": sum(min(phi(s, t) for t in chosen) for s in pool) / len(pool),
        "div": 1,
    }
    if len(chosen) > 1 and len(pool) > 1:
        spread = sum(phi(*pair) for pair in combinations(chosen, 2))
        losses["div"] = 1 - spread / sum(phi(*pair) for pair in combinations(pool, 2))
    return {name: min(max(loss, 0), 1) for name, loss in losses.items()}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("threshold", [0, 0.2, 0.4, 0.5, 0.8, 0.9])
def test_curves_equal_a_loop_over_the_equations(seed, threshold):
    scores, images, classes, texts, members = random_case(seed)
    found = loss_curves(scores, images, classes, Pools.of(texts, members)).at(threshold)
    for i, label in enumerate(classes.tolist()):
        chosen = [s for slot, s in enumerate(members[label]) if scores[i, slot] >= threshold]
        expected = plain_losses(chosen, images[i], label, texts, members)
        assert {name: float(found[name][i]) for name in LOSSES} == pytest.approx(expected, abs=1e-6)


def test_sets_that_leave_the_pool_equal_the_loop():
    _, images, classes, texts, members = random_case(0)
    sets = [[], [3], [0, 11], [1, 2, 5, 9], [4], [7, 6], list(range(12)), [8, 10, 2]]
    padded = Pools.of(texts, sets).members
    found = set_losses(padded, texts, images, classes, Pools.of(texts, members))
    for i, chosen in enumerate(sets):
        expected = plain_losses(chosen, images[i], int(classes[i]), texts, members)
        assert {name: float(found[name][i]) for name in LOSSES} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (0.95, {"dis": 1, "dis_printed": 1, "cov": 1, "div": 1}),
        (0.9, {"dis": 1 / 3, "dis_printed": 2 / 3, "cov": 1 / 2, "div": 1}),
        (0.4, {"dis": 0, "dis_printed": 1 / 2, "cov": 0, "div": 0}),
    ],
    ids=["empty", "single", "tie enters together"],
)
def test_a_case_worked_on_paper(threshold, expected):
    # The image points east. Sim is 2 for east, 1 for north and south, and 0 for west. The rivals
    # {east, north} and {east, south} sum to 6, and their mean is 3. The own pool is {east, north,
    # west}, and phi from east is 0, 1/2 and 1.
    east, north, west, south = range(4)
    texts = torch.tensor([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
    pools = Pools.of(texts, [[east, north, west], [east, north], [east, south]])
    scores = torch.tensor([[0.9, 0.4, 0.4]], dtype=torch.double)
    found = loss_curves(scores, texts[:1], torch.tensor([0]), pools).at(threshold)
    assert {name: float(loss) for name, loss in found.items()} == pytest.approx(expected, abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.integers(0, 2**31), st.floats(0, 1), st.floats(0, 1))
def test_no_loss_rises_as_the_threshold_falls(seed, first, second):
    scores, images, classes, texts, members = random_case(seed)
    curves = loss_curves(scores, images, classes, Pools.of(texts, members))
    large, small = curves.at(min(first, second)), curves.at(max(first, second))
    for name in LOSSES:
        assert ((large[name] >= 0) & (large[name] <= small[name]) & (small[name] <= 1)).all()


def test_a_shared_concept_is_one_column_and_padding_is_no_label():
    pools = Pools.of(torch.eye(3), [[0, 1, 2], [1]])
    labels = pools.spread(torch.tensor([[False, True, False], [True] * 3]), torch.tensor([0, 1]))
    assert labels.tolist() == [[False, True, False]] * 2


def test_a_loss_of_ones_own_sees_the_best_concepts_first():
    pools, scores = Pools.of(torch.eye(5), [[0, 1, 2], [3, 4]]), [[0.1, 0.9, 0.5], [0.2, 0.7, -1]]
    given = np.array(scores), np.eye(5)[[2, 4]], np.array([0, 1]), pools
    curves = loss_curves(*given, {"mine": lambda image, kept, *_: 1 - (kept @ image).max()})
    assert curves.losses["mine"].tolist() == [[1, 1, 0, 0], [1, 0, 0, 0]]
    with pytest.raises(InputError, match="rises as a set grows"):
        loss_curves(*given, {"mine": lambda _, kept, pool, __: kept.sum() / len(pool)})
