from dataclasses import replace

import torch
from torch.nn.functional import normalize

from ulcbm_lib.method.bottleneck import Examples
from ulcbm_lib.method.labo import most_similar, select_sentences, train_labo
from ulcbm_lib.method.losses import Pools
from ulcbm_lib.method.metrics import accuracy

EXAMPLES = Examples(torch.eye(4)[[0, 0, 1, 1]], torch.tensor([0, 0, 1, 1]), 2)


def test_selection_takes_the_sentences_that_tell_classes_apart():
    chosen = select_sentences(Pools.of(torch.eye(4), [[2, 0, 3], [3, 2, 1]]), EXAMPLES, 1)
    assert chosen.members.tolist() == [[0], [1]]


def test_selection_skips_a_near_copy():
    texts = normalize(torch.tensor([[1.0, 0, 1, 0], [1, 0, 1, 0.01], [1, 0, -1, 0], [0, 1, 0, 0]]))
    chosen = select_sentences(Pools.of(texts, [[0, 1, 2], [3]]), EXAMPLES, 2)
    assert 2 in chosen.members[0]
    assert chosen.mask.sum(dim=1).tolist() == [2, 1]


def test_an_images_set_comes_from_its_own_class():
    sentences = Pools.of(torch.eye(4), [[1, 2, 3], [0]])
    images = torch.tensor([[0.9, 0.1, 0.3, 0.2]] * 2)
    assert most_similar(sentences, images, torch.tensor([0, 1]), 2).tolist() == [[2, 3], [0, -1]]


def test_the_usual_scale_makes_small_differences_of_cosines_decisive(schedule):
    """As CLIP's are: a class's own sentences lead by a hundredth."""
    near = Examples(0.01 * EXAMPLES.embeddings, EXAMPLES.classes, 2)
    model = train_labo(Pools.of(torch.eye(4), [[0], [1]]), near, schedule)
    assert model.probabilities(near.embeddings).amax(dim=1).min() > 0.99


def test_training_overcomes_a_wrong_start(schedule):
    swapped = Pools.of(torch.eye(4), [[1], [0]])
    assert accuracy(train_labo(swapped, EXAMPLES, replace(schedule, steps=1)), EXAMPLES) == 0
    assert accuracy(train_labo(swapped, EXAMPLES, schedule), EXAMPLES) == 1
