"""What the ULCBM notebooks need beside the method: data, pretrained models, files and plots."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ulcbm_lib.errors import InputError

if TYPE_CHECKING:
    from ulcbm_lib.app.classifier import Classifier
    from ulcbm_lib.commands.start import fit

__all__ = ["Classifier", "InputError", "fit"]
_HOMES = {"Classifier": "app.classifier", "fit": "commands.start"}


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, which `ulcbm --help` should not wait for."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"ulcbm_lib.{_HOMES[name]}:{name}")
