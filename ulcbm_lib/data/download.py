"""Checked downloads from the publishers."""

from dataclasses import dataclass
from pathlib import Path

import pooch

from ulcbm_lib.errors import InputError


@dataclass(frozen=True)
class Remote:
    """A published file, and its place under the data folder."""

    path: str
    url: str
    checksum: str

    def fetch(self, root: Path) -> Path:
        """Download unless a sound copy is there. A bad download leaves no file behind."""
        target = root / self.path
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(self.url, self.checksum, target.name, target.parent, progressbar=True)
        except (OSError, ValueError) as error:
            cause = "wrong checksum" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"Could not download {self.url} ({cause}). Fetch it and save it as {target}."
            ) from error
        return target
