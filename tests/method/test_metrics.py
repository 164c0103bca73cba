import pytest
import torch
from sklearn.metrics import roc_auc_score

from ulcbm_lib.method import metrics
from ulcbm_lib.method.bottleneck import Bottleneck, Examples, Linear, Scaler
from ulcbm_lib.method.losses import Pools

# Concepts are the embedding's axes. Class 0 likes concepts 0 and 1, and dislikes 2.
WEIGHT = torch.tensor([[2.0, 1, -1, 0], [0, 0, 1, 1]])
MODEL = Bottleneck(
    Linear(torch.eye(4), torch.zeros(4)),
    Scaler(torch.zeros(4), torch.ones(4)),
    Linear(WEIGHT, torch.zeros(2)),
)
EMBEDDINGS = torch.tensor([[0.5, 0.5, -0.5, 0.5], [0.8, -0.6, 0, 0], [0, 0, 0.6, 0.8]])
EXAMPLES = Examples(EMBEDDINGS[[0, 1, 2, 2]], torch.tensor([0, 0, 1, 0]), 2)


def test_accuracy_overall_and_in_the_worst_class():
    assert metrics.accuracy(MODEL, EXAMPLES) == 3 / 4
    assert metrics.worst_class_accuracy(MODEL, EXAMPLES) == pytest.approx(2 / 3)


def test_the_papers_set_is_the_highest_scores_whatever_their_weights():
    logits = torch.tensor([[0.1, -0.2, 0.9, -0.5]])
    assert metrics.top_concepts(MODEL, logits, 3).tolist() == [[2, 0, 1]]


def test_our_set_needs_a_positive_weight_and_contribution():
    sets = metrics.positive_terms(MODEL, EMBEDDINGS, 3)
    assert sets.tolist() == [[0, 1, -1], [0, -1, -1], [3, 2, -1]]


def test_compliance_needs_the_right_class_and_every_level():
    pools, levels = Pools.of(torch.eye(4), [[0, 1], [2, 3]]), {"cov": 0.3, "div": 0.2}
    sets, hits = (
        metrics.positive_terms(MODEL, EXAMPLES.embeddings, 2),
        metrics.right(MODEL, EXAMPLES),
    )
    found = metrics.compliance(sets, torch.eye(4), hits, EXAMPLES, pools, levels)
    # The second image has one concept, and fails diversity. The last is wrong, and fails coverage.
    assert {name: values.tolist() for name, values in found.items()} == {
        "cca": [1, 0, 1, 0],
        "accuracy": [1, 1, 1, 0],
        "pass_cov": [1, 1, 1, 0],
        "pass_div": [1, 0, 1, 1],
        "set_size": [2, 1, 2, 2],
        "share_in_pool": [1, 1, 1, 0],
    }


def test_concept_auc_equals_scikit_learns_with_ties_and_constant_concepts():
    generator = torch.Generator().manual_seed(0)
    scores = torch.randint(5, (50, 4), generator=generator).float()
    labels = scores + 4 * torch.rand(50, 4, generator=generator) > 4
    labels[:, 3] = True
    expected = roc_auc_score(labels[:, :3], scores[:, :3])
    assert metrics.concept_auc(scores, labels) == pytest.approx(expected)
