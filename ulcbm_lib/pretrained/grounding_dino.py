"""Grounding DINO, through groundingdino-py."""

import contextlib
import io
import re
import runpy
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from types import ModuleType
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import logsigmoid
from torchvision.transforms import functional as transforms

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.backend import Detector
from ulcbm_lib.pretrained.hub import (
    Weights,
    find_weights,
    loading,
    quiet_transformers,
    refuse_long_phrases,
)

CONFIGS = {"swin-b": "GroundingDINO_SwinB_cfg.py", "swin-t": "GroundingDINO_SwinT_OGC.py"}
FILES = {"swin-b": "groundingdino_swinb_cogcoor.pth", "swin-t": "groundingdino_swint_ogc.pth"}
BERT = "google-bert/bert-base-uncased"
BERT_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
MAX_TOKENS = 256  # the model drops the rest of a prompt silently
# Published checkpoints hold these beside the weights that inference reads.
UNUSED_KEYS = {"label_enc.weight", "bert.embeddings.position_ids"}


@dataclass(frozen=True)
class Prompt:
    """Several phrases in one caption, and the positions of each one's tokens."""

    caption: str
    spans: dict[str, slice]


def prompts(pool: list[str], tokenizer: Any) -> list[Prompt]:
    """Pack a pool into captions of at most 256 tokens. Its order does not matter."""
    phrases = sorted(pool)
    # A full stop or question mark would end the phrase, as in "3.5 feet". VLG-CBM drops the rest.
    texts = [re.sub(r"[-.?,()]", " ", phrase) for phrase in phrases]
    lengths = [len(tokenizer.tokenize(text)) for text in texts]
    refuse_long_phrases(phrases, lengths, MAX_TOKENS - 3, "Grounding DINO")
    packed: list[Prompt] = []
    start = MAX_TOKENS
    for phrase, text, length in zip(phrases, texts, lengths, strict=True):
        if start + length + 2 > MAX_TOKENS:  # with its full stop, and the closing [SEP]
            packed.append(Prompt("", {}))
            start = 1
        spans = {**packed[-1].spans, phrase: slice(start, start + length)}
        packed[-1] = Prompt(f"{packed[-1].caption} {text} .".strip(), spans)
        start += length + 1
    return packed


class PhraseBert(nn.Module):
    """BERT with a mask between phrases. The package's own wrapper fails on transformers 5."""

    def __init__(self, bert_model: Any) -> None:
        super().__init__()
        self.config = bert_model.config
        self.embeddings = bert_model.embeddings
        self.encoder = bert_model.encoder
        self.pooler = bert_model.pooler

    def forward(self, attention_mask: Tensor, **tokens: Tensor) -> dict[str, Tensor]:
        hidden = self.embeddings(**tokens)
        barrier = (~attention_mask[:, None]).to(hidden.dtype) * torch.finfo(hidden.dtype).min
        return {"last_hidden_state": self.encoder(hidden, attention_mask=barrier)[0]}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The package prints as it builds, and calls much that torch and timm have deprecated."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        yield


def build(architecture: str) -> Any:
    """The network, with BERT's trained weights and random ones elsewhere."""
    # The model imports a drawing module that it never calls, and whose OpenCV needs libGL.
    drawing = ModuleType("groundingdino.util.visualizer")
    vars(drawing)["COCOVisualizer"] = None
    sys.modules.setdefault(drawing.__name__, drawing)
    with _quietly(), quiet_transformers(), loading(BERT):
        from groundingdino.models.GroundingDINO import groundingdino

        config = runpy.run_path(str(files("groundingdino") / "config" / CONFIGS[architecture]))
        config["text_encoder_type"] = str(find_weights(BERT, BERT_FILES).folder)
        config["use_checkpoint"] = config["use_transformer_ckpt"] = False
        groundingdino.BertModelWarper = PhraseBert
        return groundingdino.build_groundingdino(Namespace(**config))


class GroundingDino(Detector):
    """It is asked and read as in VLG-CBM, whose published threshold holds only for that.

    The image is stretched to a square, and a phrase scores the geometric mean of its tokens.
    """

    STANDS_IN = False
    READS_POOL = True

    def find(self, model: str) -> Weights:
        self.config = self.architecture
        self.dtype = torch.float32
        return find_weights(model, (FILES[self.architecture],))

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"input": "VLG-CBM's"}

    @cached_property
    def network(self) -> Any:
        network = build(self.config)
        checkpoint = self.weights.folder / FILES[self.config]
        with loading(checkpoint):
            stored = torch.load(checkpoint, map_location="cpu", weights_only=True)["model"]
        weights = {key.removeprefix("module."): value for key, value in stored.items()}
        try:
            network.load_state_dict({k: v for k, v in weights.items() if k not in UNUSED_KEYS})
        except RuntimeError as error:
            raise InputError(
                f"The weights in {checkpoint} do not fit Grounding DINO {self.architecture}. "
                "Check detector.model and detector.architecture."
            ) from error
        return network.to(self.device).eval()

    @torch.no_grad()
    def propose(
        self, images: list[Image.Image], pools: list[list[str]], size: int
    ) -> list[tuple[Tensor, Tensor]]:
        return [self._one(*pair, size) for pair in zip(images, pools, strict=True)]

    def _one(self, image: Image.Image, pool: list[str], size: int) -> tuple[Tensor, Tensor]:
        """Each prompt has proposals of its own, which score 0 for the other prompts' phrases."""
        resized = transforms.resize(image, [size, size])
        pixels = transforms.normalize(
            transforms.to_tensor(resized), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        )
        scores = []
        boxes = []
        for prompt in prompts(pool, self.network.tokenizer):
            with _quietly():
                output = self.network(pixels[None].to(self.device), captions=[prompt.caption])
            each = logsigmoid(output["pred_logits"][0])  # [proposals, tokens]
            scores.append(
                torch.stack([each[:, s].mean(dim=1) for s in prompt.spans.values()]).exp()
            )
            boxes.append(output["pred_boxes"][0])
        rows = [sorted(pool).index(phrase) for phrase in pool]
        return torch.block_diag(*scores)[rows], torch.cat(boxes)
