"""SigLIP and CLIP RN50, with their trained weights."""

import json
from dataclasses import replace

import open_clip
import pytest
import safetensors.torch
import torch
from PIL import Image

from ulcbm_lib.data import scenes
from ulcbm_lib.data.images import Picture
from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.clip import CHECKPOINT
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings

IMAGES = [Image.new("RGB", (90, 60), colour) for colour in ("red", "blue")]
TEXTS = ["a plain red image", "a plain blue image"]


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    settings = load_settings("siglip", {"precision": "float32"})
    return replace(resources.encoder(settings), cache_root=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    settings = load_settings("demo", {"precision": "float32"})
    return replace(resources.encoder(settings), cache_root=tmp_path_factory.mktemp("cache"))


@pytest.mark.parametrize(("name", "width"), [("siglip", 768), ("clip", 1024)])
def test_unit_vectors_that_ignore_the_batch(request, name, width):
    model = request.getfixturevalue(name).model
    for encode, items in (model.images, IMAGES), (model.texts, TEXTS):
        both = encode(items)
        assert both.shape == (2, width)
        assert torch.allclose(both.norm(dim=1), torch.ones(2))
        assert not torch.equal(both[0], both[1])
        assert torch.allclose(encode(items[1:]), both[1:], atol=1e-4)


@pytest.mark.parametrize("name", ["siglip", "clip"])
def test_a_phrase_that_would_be_cut_is_refused(request, name):
    with pytest.raises(InputError, match="Shorten it"):
        request.getfixturevalue(name).texts(["long " * 80, "short"])


@pytest.mark.parametrize("name", ["siglip", "clip"])
def test_pictures_match_their_texts(request, name):
    encoder = request.getfixturevalue(name)
    pictures = [Picture.from_pixels(image.copy, "plain") for image in IMAGES]
    assert (encoder.images(pictures) @ encoder.texts(TEXTS).T).argmax(dim=1).tolist() == [0, 1]


@torch.no_grad()
def test_clip_gives_the_vectors_of_open_clips_own_network(clip):
    checkpoint = str(clip.model.weights.folder / CHECKPOINT)
    network, preprocess = open_clip.create_model_from_pretrained("RN50-quickgelu", checkpoint)
    image, texts = scenes.draw("test/circus/3"), ["bill", "two long legs, with black claws"]
    theirs = network.eval()(preprocess(image)[None], open_clip.tokenize(texts))[:2]
    torch.testing.assert_close((clip.model.images([image]), clip.model.texts(texts)), theirs)


@pytest.mark.parametrize("name", ["siglip", "clip"])
def test_an_encoder_knows_whether_it_sees_the_margins(request, name):
    model, marked = request.getfixturevalue(name).model, IMAGES[0].copy()
    marked.paste("blue", (0, 0, 12, 60))
    assert torch.allclose(*model.images([IMAGES[0], marked]), atol=1e-5) == model.crops


def tiny_clip(folder, **preprocessing):
    """A CLIP with random weights that reads 32 pixels a side."""
    form = {
        "embed_dim": 8,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
        "text_cfg": {"width": 16, "heads": 2, "layers": 1},
    }
    torch.manual_seed(0)
    weights = open_clip.CLIP(**form).state_dict()
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    config = {"model_cfg": form, "preprocess_cfg": preprocessing}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    settings = load_settings("paper", {"encoder.model": str(folder), "precision": "float32"})
    return replace(resources.encoder(settings), cache_root=folder / "cache")


def test_preprocessing_travels_with_the_weights_and_keys_the_cache(tmp_path):
    image = Image.new("RGB", (200, 40), "red")
    image.paste("blue", (0, 0, 50, 40))  # which a centre crop would lose
    picture = Picture.from_pixels(image.copy, "wide")
    cropped = tiny_clip(tmp_path).images([picture])
    encoder = tiny_clip(tmp_path, mean=[0.5] * 3, std=[0.5] * 3, resize_mode="squash")
    pixels = encoder.model.parts[1](image)
    assert pixels.shape == (3, 32, 32)
    assert (pixels[:, 0, 0].tolist(), pixels[:, 0, -1].tolist()) == ([-1, -1, 1], [1, -1, -1])
    assert not torch.allclose(encoder.images([picture]), cropped, atol=1e-3)
    assert not encoder.model.crops


def test_a_configuration_that_only_repeats_the_architecture_keeps_the_cache(tmp_path):
    (tmp_path / CHECKPOINT).write_text("weights")
    settings = load_settings("paper", {"encoder.model": str(tmp_path)})
    identity = resources.encoder(settings).identity
    config = {"model_cfg": open_clip.get_model_config("RN50-quickgelu")}
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))
    assert resources.encoder(settings).identity == identity
