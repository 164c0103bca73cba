"""`bench` on the stored birds, and on generated scenes for what needs people's labels."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ulcbm_lib import InputError, bench
from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.methods import random_concept_layer
from ulcbm_lib.method.metrics import compliance
from ulcbm_lib.run import reference
from ulcbm_lib.store.files import digest


@pytest.fixture(scope="module")
def birds():
    return bench.load("birds")


def first_trials(arrays, count=2):
    return replace(arrays, train=arrays.train[:count], validation=arrays.validation[:count])


def results(table, method="yours", rival=""):
    rows = table[(table["method"] == method) & (table["rival"] == rival)].fillna({"nec": 0})
    return rows.set_index(["measure", "nec"])["mean"]


def test_every_image_has_one_role_in_each_trial(birds):
    for train, validation in zip(birds.train, birds.validation, strict=True):
        assert sorted([*train, *validation, *birds.test]) == list(range(len(birds.embeddings)))
    assert birds.pools.shape == (len(birds.class_names), len(birds.texts))


def test_the_example_of_the_manual_works(capsys):
    page = (Path(__file__).parents[1] / "docs" / "bench.md").read_text(encoding="utf-8")
    example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    names = {}
    exec(example, names)
    assert len(example.splitlines()) <= 10 and "vlg-cbm" in capsys.readouterr().out
    table = names["table"]
    assert set(table["rival"]) == {"", *reference.BASELINES}
    assert ((table["low"] <= table["mean"]) & (table["mean"] <= table["high"])).all()
    own = results(table)
    assert own["mean_accuracy", 0] == pytest.approx(own["accuracy"].mean())
    assert list(own["accuracy"].index) == [5, 10, 15, 20, 25, 30]
    stored = names["birds"].reference.baselines().query("method == 'labo' and nec == 5")
    theirs = np.mean([row[0] for row in stored.query("measure == 'accuracy'")["resampled"]])
    lead = results(table, rival="labo")["accuracy", 5]
    assert lead == pytest.approx(own["accuracy", 5] - theirs, abs=1e-6)


def test_the_scores_of_a_baseline_get_the_numbers_of_notebook_05(birds):
    """The random concepts need no training. On these birds, every concept is some image's label."""
    two = first_trials(birds)
    examples = Examples(birds.embeddings, birds.classes)
    scores = []
    for trial, images in enumerate(two.train):
        schedule = Schedule(seed=int(digest(0, trial)[:8], 16))
        layer = random_concept_layer(examples[images], birds.pools, schedule)
        scores.append(layer(birds.embeddings).numpy())
    found = results(bench.score(two, scores, baselines=False))
    stored = birds.reference.baselines().query("method == 'random-concepts' and trial < 2")
    stored = stored.assign(observed=[row[0] for row in stored["resampled"]])
    for key, wanted in stored.groupby(["measure", "nec"])["observed"].mean().items():
        assert found[key] == pytest.approx(wanted, abs=0.01)


def test_a_table_counts_by_its_labels_and_unnamed_concepts_have_no_cca(birds, monkeypatch):
    monkeypatch.setattr(bench, "NECS", [5])
    one = first_trials(birds, 1)
    scores = birds.embeddings @ birds.texts.T
    shuffled = pd.DataFrame(scores, birds.images, birds.concepts).iloc[::-1, ::-1]
    methods = {"array": scores, "table": shuffled, "unnamed": scores[:, :30]}
    table = bench.score(one, methods, baselines=False)
    assert dict(results(table, "table")) == pytest.approx(dict(results(table, "array")), abs=0.01)
    assert set(table.query("method == 'unnamed'")["measure"]) == {"accuracy", "mean_accuracy"}


def test_peoples_labels_judge_the_concepts_of_the_same_name(monkeypatch):
    few = {"subset.scenes": {"classes": 3, "train_per_class": 5, "test_per_class": 4}}
    monkeypatch.setattr(reference, "CHANGES", few | {"training.trials": 2})
    scenes = bench.load("scenes")
    truth = np.zeros((len(scenes.images), len(scenes.labelled_concepts)))
    truth[scenes.train[0]] = np.random.default_rng(0).random(truth[scenes.train[0]].shape)
    truth[scenes.test] = scenes.reference.known
    right = pd.DataFrame(truth, columns=[f"A {name}" for name in scenes.labelled_concepts])
    table = bench.score(scenes, {"right": right, "wrong": -right}, baselines=False)
    assert results(table, "right")["auc", 0] == results(table, "right", "wrong")["auc", 0] == 1
    assert results(table, "wrong")["within_class_auc", 0] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scores: scores[:100], "a row for each of the 2,889 images"),
        (lambda scores: scores[:, 0], "have the shape"),
        (lambda scores: [scores] * 2, "scores for 2 trials, and birds has 5"),
        (lambda scores: scores * np.nan, "NaN or infinite"),
        (lambda scores: pd.DataFrame(scores).assign(name="x"), "not all numbers"),
        (lambda scores: pd.DataFrame(scores, index=np.arange(len(scores)) + 1), "labelled neither"),
        (lambda scores: {"labo": scores}, "one of our baselines"),
    ],
)
def test_bad_scores_are_named(birds, change, message):
    with pytest.raises(InputError, match=message):
        bench.score(birds, change(birds.embeddings[:, :3]))


def test_an_unknown_data_set_is_named():
    with pytest.raises(InputError, match="Choose from cifar10, cifar100, cub, birds, scenes"):
        bench.load("imagenet")


def test_compliance_takes_arrays():
    texts = np.eye(4)
    examples = Examples(texts[[0, 0, 2]], [0, 0, 1])
    sets = np.array([[0, 1], [0, -1], [2, 3]])
    pools = Pools.of(texts, [[0, 1], [2, 3]])
    found = compliance(sets, texts, np.array([1, 1, 0]), examples, pools, {"div": 0.2})
    assert found["cca"].tolist() == [True, False, False]
    assert found["pass_div"].tolist() == [True, False, True]
