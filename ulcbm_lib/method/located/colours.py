"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.colors import XKCD_COLORS, to_rgb
from PIL import Image
from torch import Tensor

from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.model import SHADES

BASIC = "black white grey red orange yellow green blue purple pink brown"
OTHERS = (
    "amber beige buff chestnut cream crimson cyan gold golden indigo ivory khaki lavender lilac "
    "magenta maroon mauve navy ochre olive scarlet silver tan teal turquoise violet"
)
COLOURS = {*BASIC.split(), *OTHERS.split()}
SYNONYMS = {"gray": "grey", "rufous": "reddish brown", "rusty": "rust", "silvery": "silver"}
SHADE_WORDS = ["dark", "light", "pale"]
SURVEY = {name.removeprefix("xkcd:"): to_rgb(code) for name, code in XKCD_COLORS.items()}


def colour_of(word: str) -> str:
    """The survey's name for a word, or nothing if it is no colour. Yellowish is yellow."""
    forms = [word]
    if word.endswith("ish"):
        stem = word.removesuffix("ish")
        forms += [stem, stem + "e", stem[:-1]]  # greyish, whitish and reddish
    for form in forms:
        if form in COLOURS or form in SYNONYMS:
            return SYNONYMS.get(form, form)
    return ""


COLOUR_MARGIN = 2  # in units of CIELAB


def cielab(rgb: Tensor) -> Tensor:
    row = Image.fromarray((255 * rgb[None]).round().byte().numpy()).convert("LAB")
    lightness, a, b = (np.array(band, dtype=np.float32)[0] for band in row.split())
    return torch.tensor(np.stack([lightness / 2.55, a - 128, b - 128], axis=1))


def palette_of(colours: Sequence[str], config: Config) -> Tensor:
    """[shades, 1 + colours]: how far each shade of a pixel has each colour, from 0 to 1."""
    shades = cielab(torch.cartesian_prod(*[torch.linspace(0, 1, SHADES)] * 3))
    shades[:, 1:] *= config.chroma
    named = cielab(torch.tensor([SURVEY[name] for name in [*BASIC.split(), *colours]]))
    basic, wanted = torch.cdist(shades, named).tensor_split([len(BASIC.split())], dim=1)
    nearer = (basic.amin(dim=1, keepdim=True) - wanted) / COLOUR_MARGIN
    return F.pad((1 + nearer).sigmoid(), (1, 0), value=1)
