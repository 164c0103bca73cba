"""How a found concept is shown until a person names it: in words, and by a crop."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from lemminflect import getAllLemmas
from PIL import Image

from ulcbm_lib.data.names import class_title
from ulcbm_lib.method.located.cells import cells_of
from ulcbm_lib.method.located.maps import boxes_of, pooled
from ulcbm_lib.method.located.outcomes import Outcome
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.training import Trained
from ulcbm_lib.plots.explained import crop
from ulcbm_lib.pretrained.backbones import FeatureDataset

SEARCHED = 8  # training photos of its class, of which the surest gives a concept's crop
CROP_SIDE = 64


class Likeness(NamedTuple):
    words: str  # such as "ears like a tiger's"
    phrase: str  # of its class's list, on the same part, which the model could not check


def likenesses(trained: Trained, class_names: Sequence[str]) -> list[Likeness | None]:
    """For each found concept. One that lies on no known part has none."""
    nouns = {}
    for phrase in (read_phrase(text) for of_class in trained.outcomes for text in of_class):
        nouns[phrase.part] = phrase.noun
    found: list[Likeness | None] = []
    for label, part in zip(trained.found_in, trained.found_on, strict=True):
        if part in nouns and part:
            words = like(nouns[part], class_names[label])
            found.append(Likeness(words, _unused_phrase(part, trained.outcomes[label])))
        else:
            found.append(None)
    return found


def like(noun: str, class_name: str) -> str:
    title = class_title(class_name)
    words = title.lower().split()
    uses = getAllLemmas(words[-1]) if words and words[-1].isalpha() else {"": ()}
    if uses and words[-1] not in uses.get("NOUN", ()):  # as healthy, or roses
        return f"{noun} as in {title}"
    article = "an" if words[0][0] in "aeiou" else "a"
    return f"{noun} like {article} {title}'s"


def _unused_phrase(part: str, outcomes: Mapping[str, Outcome]) -> str:
    unchecked = (text for text, one in outcomes.items() if one.kind in ("not checked", "shortened"))
    return next((text for text in unchecked if read_phrase(text).part == part), "")


def crops(
    trained: Trained, photos: FeatureDataset, classes: Sequence[int]
) -> dict[int, Image.Image]:
    """By the found concept's number. One that has no one place has none."""
    layer = trained.model.concepts
    order = photos.sample_keys.argsort()
    in_order = torch.tensor(classes)[order]

    @lru_cache(maxsize=1)
    def cells_in(label: int) -> tuple[torch.Tensor, torch.Tensor]:
        images = order[in_order == label][:SEARCHED]
        return images, cells_of(torch.cat([*photos.patches(images)]))

    found = {}
    for row, label in enumerate(trained.found_in):
        if label < 0:
            continue
        images, cells = cells_in(label)
        logits = layer.found[[row]](cells)
        best = int(pooled(logits, layer.config.top_cells).argmax())
        for box in boxes_of(logits[best, 0], layer.config)[:1]:
            found[row] = crop(photos.pictures[int(images[best])].open(), box, CROP_SIDE)
    return found
