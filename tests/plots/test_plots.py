import math

import pandas as pd
import pytest
from PIL import Image

from ulcbm_lib.plots import accuracy, intervals, pictures, validity
from ulcbm_lib.plots.style import ADDED, LOSSES


def test_bars_are_the_means_over_trials():
    table = pd.DataFrame(
        [("labo", 0, 0.2, 0.1), ("labo", 1, 0.4, 0.1), ("ulcbm", 0, 0.9, 0.5)],
        columns=["method", "trial", "accuracy", "worst_class_accuracy"],
    ).assign(dataset="cub", subset="2 classes")
    overall, worst = accuracy.accuracy(table).axes
    assert [label.get_text() for label in overall.get_yticklabels()] == ["ULCBM", "LaBo"]
    for axis, means in (overall, [90, 30]), (worst, [50, 10]):
        bars = sorted(axis.patches, key=lambda bar: bar.get_y())
        assert [bar.get_width() for bar in bars] == pytest.approx(means)
        assert axis.get_xlim()[0] < min(means) and max(means) < axis.get_xlim()[1] <= 100


def test_validity_marks_the_level_and_the_mean():
    rows = [(loss, trial, risk) for loss in LOSSES for trial, risk in enumerate([0.1, 0.1, 0.4])]
    table = pd.DataFrame(rows, columns=["loss", "trial", "risk"])
    table = table.assign(dataset="cub", subset="2 classes", method="ulcbm", alpha=0.7)
    axes = validity.validity(table.assign(controlled=table["loss"].isin(["cov", "div"]))).axes
    assert [axis.get_xlabel() for axis in axes] == ["Coverage", "Diversity"]
    for axis in axes:
        (points,) = (line for line in axis.lines if line.get_marker() == "o")
        assert list(points.get_xdata()) == [0.1, 0.1, 0.4] and not axis.patches
        (level,) = (line for line in axis.lines if line.get_linestyle() == "--")
        (mean,) = (line for line in axis.lines if line.get_marker() == "D")
        assert (level.get_xdata()[0], mean.get_xdata()[0]) == pytest.approx((0.7, 0.2))


def test_dollar_signs_stay_text(tmp_path):
    name = r"$5 or \nothing $6"
    figure = pictures.explanation(Image.new("RGB", (8, 8)), name, pd.Series({name: 1.0}))
    figure.savefig(tmp_path / "a.png")  # as mathematics, the name would not parse
    assert figure.axes[1].get_yticklabels()[0].get_text() == name


def test_each_added_method_has_a_colour_of_its_own_and_a_place_among_the_leads():
    names = [f"mine {number}" for number in range(len(ADDED))]
    table = pd.DataFrame({"rival": ["labo", *names]}).assign(
        dataset="cub", method="ulcbm", measure="accuracy", nec=math.nan, lead=0, low=-1, high=1
    )
    (axis,) = intervals.leads(table).axes
    colours = {line.get_label(): line.get_color() for line in axis.lines[:-1]}
    assert list(colours) == [f"Over {name}" for name in ("LaBo", *names)]
    assert len(set(colours.values())) == len(colours)
