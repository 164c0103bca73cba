"""Print the seconds that each of the models of `paper` takes an image, for the cost estimate.

The pictures are generated and square. Grounding DINO and ResNet-18 have random weights, which take
as long as trained ones.
"""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from torchvision.models import resnet18

from tools.paper_trial import write_random_dino
from ulcbm_lib.data import scenes
from ulcbm_lib.pretrained.grounding_dino import FILES
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings


def report(title: str, count: int, work: Callable[[], object]) -> None:
    work()
    print(f"{title}: {timeit.timeit(work, number=2) / 2 / count:.3g} s an image")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_random_dino(Path(temporary, FILES["swin-b"]))
        settings = load_settings("paper", {"detector.model": temporary})
        size = settings.of("cub").detector_size
        detector = resources.detector(settings).model
        detector.propose([scenes.draw("train/beach/0")], [["sand"]], 224)  # loads the file
        encoder = resources.encoder(settings).model
    images = [scenes.draw(f"train/beach/{number}") for number in range(8)]
    pool = sorted({shape for shapes in scenes.CLASSES.values() for shape in shapes})
    trunk = resnet18().to(encoder.device)
    pixels = torch.rand(32, 3, 224, 224).to(encoder.device)

    def step() -> float:
        trunk(pixels).sum().backward()
        return float(trunk.conv1.weight.grad.sum())  # which waits for a GPU

    report(f"Grounding, {len(pool)} phrases", 1, lambda: detector.propose(images[:1], [pool], size))
    report("Encoding", len(images), lambda: encoder.images(images))
    report("Training ResNet-18", len(pixels), step)
