"""Stored models say what they said at commit 6fe0a62, which wrote each released.json."""

import ast
import json
from pathlib import Path

import pytest

from ulcbm_lib import Classifier, InputError
from ulcbm_lib.data import scenes
from ulcbm_lib.older import models
from ulcbm_lib.pretrained import stored
from ulcbm_lib.store import model


@pytest.mark.parametrize("sample", ["format_2", "format_3"])
def test_every_field_is_as_it_was(sample):
    folder = Path(__file__).parents[1] / sample
    classifier = Classifier(folder / "run")
    look = classifier.embed(scenes.draw("test/beach/0"))
    for then in json.loads((folder / "released.json").read_bytes()):
        now = classifier.explain(look, then["given"])
        concepts = sorted(now.concepts, key=lambda concept: concept.name)
        numbers = [x for c in concepts for x in (c.probability, c.uncertainty, c.contribution)]
        assert [now.probability, now.uncertainty, *numbers] == pytest.approx(
            then["numbers"], rel=0.01, abs=1e-5
        )
        assert (now.class_set, [c.name for c in now.reasons]) == (
            then["class_set"],
            then["reasons"],
        )
        for concept in concepts:
            assert concept.box == pytest.approx(then["boxes"].get(concept.name), abs=1)
    with pytest.raises(InputError, match="Repeat that run"):
        classifier.heatmap(scenes.draw("test/beach/0"), classifier.concepts[0])


def test_no_cell_is_imported():
    for module in models, model, stored:
        tree = ast.parse(Path(module.__file__).read_text("utf-8"))
        names = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        assert names and not any("method" in name for name in names)
