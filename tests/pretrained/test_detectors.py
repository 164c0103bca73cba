"""OWL-ViT with its trained weights; Grounding DINO's real architecture with random ones."""

import re

import pytest
import torch
from PIL import Image, ImageDraw
from torchvision.ops import box_iou
from transformers import AutoModel, AutoTokenizer

from tools.paper_trial import write_random_dino
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.pretrained import grounding_dino
from ulcbm_lib.pretrained.owlvit import OwlVit

POOL = ["red circle", "blue square", "wingspan of 3.5 feet", "red t-shirt"]


def detect(model, images, pools, size=384):
    return [best_boxes(*found) for found in model.propose(images, pools, size)]


def disc(size, box):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse(box, "red")
    return image


def test_overlapping_boxes_give_way():
    boxes = torch.tensor([[0.2, 0.2, 0.2, 0.2], [0.21, 0.2, 0.2, 0.2], [0.9, 0.9, 0.4, 0.4]])
    found = best_boxes(torch.tensor([[0.8, 0.9, 0.1]]), boxes)[0]
    assert found[:, 4].tolist() == pytest.approx([0.9, 0.1, -1])
    assert found[:2, :4].flatten().tolist() == pytest.approx([0.11, 0.1, 0.31, 0.3, 0.7, 0.7, 1, 1])


@pytest.fixture(scope="module")
def owlvit():
    return OwlVit("google/owlvit-base-patch32", "", "cpu", "float32")


@pytest.mark.parametrize(
    ("size", "box"), [((600, 300), (470, 40, 590, 160)), ((300, 600), (20, 470, 140, 590))]
)
def test_owlvit_finds_an_object_at_the_edge(owlvit, size, box):
    found = detect(owlvit, [disc(size, box)], [POOL])[0][:, 0]
    assert found[:, 4].argmax() == 0
    assert box_iou(found[:1, :4] * torch.tensor(size * 2), torch.tensor([box])) > 0.5


def test_owlvit_ignores_order_and_batch(owlvit):
    image, other = disc((300, 300), (50, 50, 150, 150)), disc((200, 90), (5, 5, 80, 80))
    alone = detect(owlvit, [image], [POOL])[0]
    batched = detect(owlvit, [other, image], [["cat"], POOL[::-1]])[1]
    assert torch.allclose(alone[..., 4], batched.flip(0)[..., 4], atol=1e-4)


def test_owlvit_refuses_a_phrase_that_it_would_cut(owlvit):
    with pytest.raises(InputError, match="OWL-ViT reads 16"):
        detect(owlvit, [disc((64, 64), (0, 0, 9, 9))], [["very " * 20 + "red", "cat"]])


def test_a_long_pool_is_split_and_each_span_is_its_phrase():
    tokenizer = AutoTokenizer.from_pretrained(grounding_dino.BERT)
    pool = [*POOL, *(f"black bill number {number}" for number in range(100))]
    prompts = grounding_dino.prompts(pool, tokenizer)
    assert len(prompts) > 1
    assert sorted(phrase for prompt in prompts for phrase in prompt.spans) == sorted(pool)
    for prompt in prompts:
        tokens = tokenizer.convert_ids_to_tokens(tokenizer(prompt.caption).input_ids)
        assert len(tokens) <= 256
        for phrase, span in prompt.spans.items():
            assert tokens[span] == tokenizer.tokenize(re.sub("[-.]", " ", phrase))


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("dino") / grounding_dino.FILES["swin-b"]
    write_random_dino(path)
    yield path
    path.unlink()


def test_grounding_dino_scores_each_phrase_in_any_order(checkpoint):
    detector = grounding_dino.GroundingDino(str(checkpoint.parent), "swin-b", "cpu", "auto")
    image = disc((300, 200), (50, 50, 150, 150))
    shapes = []
    detector.network.register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape))
    found, reverse = detect(detector, [image, image], [POOL, POOL[::-1]], 256)
    assert shapes == [(1, 3, 256, 256)] * 2
    assert found.shape == (4, 3, 5)
    assert ((found >= 0) & (found <= 1)).all()
    assert len(found[:, 0, 4].unique()) == 4
    assert torch.equal(found, reverse.flip(0))


def test_grounding_dino_checks_its_keys(checkpoint):
    checkpoint.with_name(grounding_dino.FILES["swin-t"]).symlink_to(checkpoint)
    detector = grounding_dino.GroundingDino(str(checkpoint.parent), "swin-t", "cpu", "auto")
    with pytest.raises(InputError, match="do not fit Grounding DINO swin-t"):
        detect(detector, [disc((64, 64), (0, 0, 9, 9))], [POOL])


def test_phrase_bert_is_bert_on_each_phrase_alone():
    bert = AutoModel.from_pretrained(grounding_dino.BERT).eval()
    first, second = torch.tensor([[2304, 3021]]), torch.tensor([[2146, 5725, 2015]])
    mask = torch.block_diag(torch.ones(2, 2), torch.ones(3, 3)).bool()[None]
    together = grounding_dino.PhraseBert(bert)(
        mask, input_ids=torch.cat([first, second], 1), position_ids=torch.tensor([[0, 1, 0, 1, 2]])
    )["last_hidden_state"]
    apart = torch.cat([bert(ids).last_hidden_state for ids in (first, second)], dim=1)
    assert torch.allclose(together, apart, atol=1e-4)
