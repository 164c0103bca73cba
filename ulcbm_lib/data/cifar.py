"""CIFAR-10 and CIFAR-100, from the Parquet files of the University of Toronto."""

from functools import partial

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.names import class_title
from ulcbm_lib.data.parquet import HubImages, decode
from ulcbm_lib.data.published import label_free_answers, labo_sentences
from ulcbm_lib.data.spec import DatasetSpec, Source

SOURCES = {
    "cifar10": HubImages(
        "uoft-cs/cifar10",
        "plain_text",
        "img",
        "label",
        {
            "train": "8428b53a88a11ac374111006708df51469e315a22ac6d66470afd9c78d2ae883",
            "test": "841389e6f2d64f28bf17310e430aebac20ec3ba611a3c5e231dc93c645ce84de",
        },
    ),
    "cifar100": HubImages(
        "uoft-cs/cifar100",
        "cifar100",
        "img",
        "fine_label",
        {
            "train": "694865d6b990e234804f01268586c41e88bcbbb75e20858432c05ad4081aca23",
            "test": "98776c529bb146a9c791229df74a5cf076be9b43d82dbbd334b6a7788d73dc68",
        },
    ),
}


def load(name: str, source: Source) -> Dataset:
    if source.data is None:
        SOURCES[name].download(source.root)
    splits = []
    for split in ("train", "test"):
        names, images, classes = SOURCES[name].read(source.root, split)
        pictures = [
            Picture.from_pixels(partial(decode, image), f"{split}/{row}")
            for row, image in enumerate(images)
        ]
        splits.append(Split(pictures, classes))
    # Many copies of CIFAR-100's label list lose the last letter of "crab".
    return Dataset(name, ["crab" if n == "cra" else class_title(n) for n in names], *splits)


CIFAR10, CIFAR100 = (
    DatasetSpec(
        title,
        partial(load, name),
        answers=label_free_answers,
        labo=labo_sentences,
        absent_from=out,
    )
    for name, title, out in (("cifar10", "CIFAR-10", ["cca_vs_nec"]), ("cifar100", "CIFAR-100", []))
)
