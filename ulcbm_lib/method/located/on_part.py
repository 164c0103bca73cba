"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from torch import Tensor


def on_part(found: Tensor, under: Tensor) -> Tensor:
    """[images, found concepts], from the logits of their maps and of their parts' maps."""
    best = found.argmax(dim=2, keepdim=True)
    return under.gather(2, best)[..., 0] > 0
