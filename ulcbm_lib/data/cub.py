"""CUB-200-2011: birds, with people's labels of their attributes and parts."""

from ulcbm_lib.data import cub_attributes, cub_files, cub_truth
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.options import PhotoRecipe
from ulcbm_lib.data.published import label_free_answers, labo_sentences
from ulcbm_lib.data.spec import DatasetSpec, Source


def load(source: Source) -> Dataset:
    if source.data is None:
        cub_files.download(source.root)
    return cub_files.read(source.root, source.subset.classes)


SPEC = DatasetSpec(
    "CUB",
    load,
    papers=("ulcbm", "probcbm", "located", "meaning"),
    answers=label_free_answers,
    labo=labo_sentences,
    attributes=lambda dataset, source: cub_attributes.read(source.root, dataset.class_names),
    truth=cub_truth.read,
    recipe=PhotoRecipe,
    vlg_balance=0,
    trains_backbone=True,
)
