"""The GPT-3 answers that Label-free CBM and LaBo published, from fixed commits."""

import json
from collections.abc import Sequence
from pathlib import Path

from ulcbm_lib.data.download import Remote
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.matching import by_class
from ulcbm_lib.data.spec import Lists, Source
from ulcbm_lib.errors import InputError

GITHUB = "https://raw.githubusercontent.com"
LABEL_FREE_URL = (
    f"{GITHUB}/Trustworthy-ML-Lab/Label-free-CBM/fa2869d46c454f406af69b19d3d5427f2d427492"
    "/data/concept_sets/gpt3_init"
)
LABO_URL = f"{GITHUB}/YueYANG1996/LaBo/83ed4b08912a63fcc8d006a97b3cd51ebdcc2cdb/datasets"
LABEL_FREE_SHA256 = {
    "cifar10": {
        "important": "3f31b1c6f2c539cd9f8ddd42e037169a2fbc422e8c27fc176cd5637e96bc94fe",
        "superclass": "23efe1fc0a04898f913226ed0eff71b53d2600a57e21d7b3e6185a251a4566bb",
        "around": "3665bab9230ed259d9ac22c35d856116ad52f39c987ffc47aee5995761ee2119",
    },
    "cifar100": {
        "important": "0dbbcdab85c7dbed3c856a7637fda84bb402f6a348ebc0973a0ee53aeede9a26",
        "superclass": "f91d52660bee6c21f24ec044205ed9103ae92fbda238d00af9156d6c065be45a",
        "around": "89e994c62b580339ead89cb8b00cc54cac9fc6bae161611c5c68c16a6e9d06b6",
    },
    "cub": {"important": "48f5c300d6ed3f8fbefd28622a07a5f2a9fec01a5b96c190b8a5612f373eb913"},
}
LABO_SHA256 = {
    "cifar10": "561535a8026ee70d771adb9f96d42ab0cd7d7144935d45f84ca75fd0d1831b1d",
    "cifar100": "987edc44ee513ac84ff236d4868db0f9116cef1503d0ac21afe8d38d5626e85a",
    "cub": "06e24e12504979d50164912f527ed9900c08ee306cc01d62e44dbdddbd7b561e",
}


def label_free_answers(dataset: Dataset, source: Source) -> tuple[str, Lists]:
    """Each class's raw answers to all of Label-free CBM's questions."""
    answers: Lists = {name: [] for name in dataset.class_names}
    for question, checksum in LABEL_FREE_SHA256[dataset.name].items():
        file = f"gpt3_{dataset.name}_{question}.json"
        remote = Remote(f"concepts/label-free-cbm/{file}", f"{LABEL_FREE_URL}/{file}", checksum)
        for name, phrases in _read(remote, dataset.class_names, source.data).items():
            answers[name] += phrases
    return "GPT-3 (Label-free CBM's lists)", answers


def labo_sentences(dataset: Dataset, source: Source) -> Lists:
    """Each class's candidate sentences for LaBo, some hundreds a class."""
    remote = Remote(
        f"concepts/labo/{dataset.name.upper()}/class2concepts.json",
        f"{LABO_URL}/{dataset.name.upper()}/concepts/class2concepts.json",
        LABO_SHA256[dataset.name],
    )
    return _read(remote, dataset.class_names, source.data)


def _read(remote: Remote, class_names: Sequence[str], data: Path | None) -> Lists:
    """Read the copy in the user's data folder, or else download the file."""
    held = data and (data / remote.path).exists()
    path = data / remote.path if data and held else remote.fetch(Source().root)
    try:
        lists = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}). Replace it with {remote.url}.") from error
    if not isinstance(lists, dict) or not all(
        isinstance(phrases, list) and all(isinstance(phrase, str) for phrase in phrases)
        for phrases in lists.values()
    ):
        raise InputError(f"{path} must map each class to a list of phrases, as {remote.url} does.")
    return by_class(lists, class_names, str(path))
