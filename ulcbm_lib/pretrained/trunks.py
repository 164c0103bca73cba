"""ProbCBM's feature extractors. Each reads uint8 pixels [B, 3, side, side]."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor, nn

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.hub import Weights

RESNET_FILE = "model.safetensors"
SMALL_WIDTH, RESNET_WIDTH = 64, 512
RESNET_STAGE_ENDS = (1, 3, 5, 7)  # in blocks: of the stem and the first three stages


class Normalise(nn.Module):
    """By ImageNet's statistics, in the memory layout that convolutions run fastest in."""

    def forward(self, pixels: Tensor) -> Tensor:
        statistics = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]
        mean, spread = 255 * torch.tensor(statistics).to(pixels.device)[..., None, None]
        scaled: Tensor = (pixels - mean) / spread
        return scaled.contiguous(memory_format=torch.channels_last)


def as_pixels(images: Sequence[Image.Image], side: int | None) -> Tensor:
    """Without a `side`, the images keep their size."""
    if side:
        images = [image.resize((side, side), Image.Resampling.BILINEAR) for image in images]
    return torch.from_numpy(np.array(images)).permute(0, 3, 1, 2)


def centre_crops(pixels: Tensor, side: int) -> Tensor:
    low = round((pixels.shape[-1] - side) / 2)
    return pixels[..., low : low + side, low : low + side]


def small_blocks() -> list[nn.Module]:
    """Two convolutions with random weights, for `digits`.

    They read the picture at half its size, so that a unit sees most of a digit.
    """

    def block(inputs: int, outputs: int) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU())

    return [nn.Sequential(Normalise(), nn.AvgPool2d(2), block(3, 32)), block(32, SMALL_WIDTH)]


def resnet_blocks(weights: Weights) -> list[nn.Module]:
    """ResNet-18's stem, then its eight residual blocks. The last two are its last stage."""
    from torchvision.models import resnet18

    net = resnet18()
    try:
        net.load_state_dict(safetensors.torch.load_file(weights.folder / RESNET_FILE))
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{weights.folder} has no {RESNET_FILE} with a ResNet-18's weights in timm's or "
            "torchvision's layout. Check the setting weights."
        ) from error
    stem = nn.Sequential(Normalise(), net.conv1, net.bn1, net.relu, net.maxpool)
    return [stem, *net.layer1, *net.layer2, *net.layer3, *net.layer4]
