import math

import pandas as pd
import pytest
import torch
from scipy.stats import ttest_1samp

from ulcbm_lib.method.intervals import interval, intervals, leads, resampled, resamples

CLASSES = torch.arange(400) % 4


@pytest.fixture(scope="module")
def counts():
    return resamples(CLASSES, torch.Generator().manual_seed(0))


def test_the_first_resample_is_the_test_set_and_each_keeps_the_classes_sizes(counts):
    hits = torch.arange(400) % 8 != 0  # half of class 0 is wrong
    assert (resampled(hits, counts)[0], resampled(hits, counts, CLASSES)[0]) == (7 / 8, 1 / 2)
    assert (counts[:, CLASSES == 2].sum(dim=1) == 100).all()


def test_without_noise_from_the_images_it_is_students_interval():
    gaps = torch.tensor([0.01, 0.03, 0.02]).double()
    found = interval(gaps[:, None].expand(-1, 50))
    assert (found["low"], found["high"]) == pytest.approx(
        ttest_1samp(gaps, 0).confidence_interval()
    )
    assert math.isnan(interval(torch.ones(1, 50))["low"])


def test_it_covers_a_lead_of_zero_though_all_trials_share_lucky_images(counts):
    generator, covered = torch.Generator().manual_seed(0), []
    for _ in range(200):
        first, second = torch.rand(2, 400, generator=generator) < 0.7
        lead = torch.tensor(resampled(first, counts)) - torch.tensor(resampled(second, counts))
        found = interval(lead.expand(10, -1))
        covered.append(found["low"] <= 0 <= found["high"])
    assert 0.9 < sum(covered) / 200 < 0.99


def test_each_result_and_each_lead_gets_its_own_rows():
    means = {("a", None): 0.7, ("b", None): 0.5, ("c", None): 0.4, ("a", 5): 0.3, ("b", 5): 0.4}
    scored = pd.DataFrame(
        {"method": name, "measure": "accuracy", "nec": size, "resampled": [mean + luck] * 9}
        for (name, size), mean in means.items()
        for luck in (-0.1, 0, 0.1)
    )
    results, ahead = intervals(scored), leads(scored, ["a"])
    assert list(results["mean"]) == pytest.approx(list(means.values()))
    assert list(results["high"] - results["mean"]) == pytest.approx([0.2484] * 5, abs=1e-4)
    assert list(ahead["rival"]) == ["b", "c", "b"]
    for column in "lead", "low", "high":  # the luck is shared, so it leaves a lead alone
        assert list(ahead[column]) == pytest.approx([0.2, 0.3, -0.1], abs=1e-6)
