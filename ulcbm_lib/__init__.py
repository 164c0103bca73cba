"""What the ULCBM notebooks need beside the method: data, pretrained models, files and plots."""

from typing import TYPE_CHECKING, Any

from ulcbm_lib.errors import InputError

if TYPE_CHECKING:
    from ulcbm_lib.app.classifier import Classifier

__all__ = ["Classifier", "InputError"]


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, which `ulcbm --help` should not wait for."""
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ulcbm_lib.app.classifier import Classifier

    return Classifier
