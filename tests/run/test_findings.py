import pandas as pd
import pytest

from ulcbm_lib.run import findings


def shares(ours, theirs):
    rows = [
        (method, trial, level, share)
        for method, trials in {"probcbm": ours, "cbm": theirs}.items()
        for trial, share in enumerate(trials)
        for level in ("concept", "class")
    ]
    return pd.DataFrame(rows, columns=["method", "trial", "level", "share_increased"])


@pytest.mark.parametrize(
    ("ours", "theirs", "said"),
    [
        ([0.96], [0.5], "One trial cannot rank it against CBM."),
        ([0.96, 0.83], [0.8, 0.82], "Two trials cannot rank it against CBM."),
        ([0.9, 0.91, 0.92], [0.5, 0.52, 0.51], "It is ahead of CBM."),
        ([0.5, 0.52, 0.51], [0.9, 0.91, 0.92], "It is behind CBM."),
    ],
)
def test_only_an_interval_ranks(ours, theirs, said):
    assert findings.occlusion_uncertainty(shares(ours, theirs), None).details == said


@pytest.mark.parametrize(("after", "said"), [(0.9981, "leaves"), (1, "from 99.8% to 100.0%")])
def test_a_gain_too_small_to_print_is_no_gain(after, said):
    rows = pd.DataFrame({"groups": [0, 1], "accuracy": [0.998, after]})
    both = pd.concat([rows.assign(order=order) for order in ("uncertainty", "random")])
    assert said in findings.intervention(both.assign(method="probcbm", trial=0), None).headline


@pytest.mark.parametrize(
    ("risks", "said"), [([0.19, 0.22, 0.2], "holds over 3"), ([0.3, 0.31, 0.3], "fails over 3")]
)
def test_the_guarantee_is_judged_over_its_own_trials(risks, said):
    ours = pd.DataFrame({"risk": risks, "trial": range(3), "method": "ulcbm"})
    rows = pd.concat([ours, ours[:2].assign(method="labo")])
    found = findings.validity(rows.assign(loss="div", alpha=0.2, controlled=True), None)
    assert said in found.headline and "The baselines have two trials" in found.details
