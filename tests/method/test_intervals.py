import math

import pytest
import torch
from scipy.stats import ttest_1samp

from ulcbm_lib.method.intervals import lead_interval, resampled, resamples

CLASSES = torch.arange(400) % 4


@pytest.fixture(scope="module")
def counts():
    return resamples(CLASSES, torch.Generator().manual_seed(0))


def test_the_first_resample_is_the_test_set_and_each_keeps_the_classes_sizes(counts):
    hits = torch.arange(400) % 8 != 0  # half of class 0 is wrong
    assert (resampled(hits, counts)[0], resampled(hits, counts, CLASSES)[0]) == (7 / 8, 1 / 2)
    assert (counts[:, CLASSES == 2].sum(dim=1) == 100).all()


def test_without_noise_from_the_images_it_is_students_interval():
    leads = torch.tensor([0.01, 0.03, 0.02]).double()
    found = lead_interval(leads[:, None].expand(-1, 50))
    assert (found["low"], found["high"]) == pytest.approx(
        ttest_1samp(leads, 0).confidence_interval()
    )
    assert math.isnan(lead_interval(torch.ones(1, 50))["low"])


def test_it_covers_a_lead_of_zero_though_all_trials_share_lucky_images(counts):
    generator, covered = torch.Generator().manual_seed(0), []
    for _ in range(200):
        first, second = torch.rand(2, 400, generator=generator) < 0.7
        lead = torch.tensor(resampled(first, counts)) - torch.tensor(resampled(second, counts))
        found = lead_interval(lead.expand(10, -1))
        covered.append(found["low"] <= 0 <= found["high"])
    assert 0.9 < sum(covered) / 200 < 0.99
