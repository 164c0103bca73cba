"""Data sets."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ulcbm_lib.data.spec import DatasetSpec

# A data set is one file with a `DatasetSpec`, and one line here.
DATASETS = {
    "cifar10": "ulcbm_lib.data.cifar:CIFAR10",
    "cifar100": "ulcbm_lib.data.cifar:CIFAR100",
    "cub": "ulcbm_lib.data.cub:SPEC",
    "birds": "ulcbm_lib.data.birds:SPEC",
    "scenes": "ulcbm_lib.data.scenes:SPEC",
    "digits": "ulcbm_lib.data.digits:SPEC",
    "awa2": "ulcbm_lib.data.awa2:SPEC",
    "blood": "ulcbm_lib.data.blood:SPEC",
    "things": "ulcbm_lib.data.boxed:THINGS",
    "leaves": "ulcbm_lib.data.boxed:LEAVES",
    "own": "ulcbm_lib.data.own.dataset:SPEC",
}


def spec_of(name: str) -> "DatasetSpec":
    spec: DatasetSpec = resolve_name(DATASETS[name])
    return spec
